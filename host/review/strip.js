// The filmstrip. Only the cells in view exist, so its cost does not grow with the shoot.

const CELL_PX = 130;
const SPARE_CELLS = 3;
const SETTLE_MS = 80;

export class Strip {
  constructor(entries, pictureUrl, onChoose) {
    Object.assign(this, { entries, pictureUrl, onChoose, cells: new Map(), current: 0 });
    this.element = document.getElementById("strip");
    this.reel = document.getElementById("reel");
    this.reel.style.width = `${entries.length * CELL_PX + 8}px`;
    this.element.addEventListener("scroll", () => this.draw());
    this.element.addEventListener("wheel", (event) => (this.element.scrollLeft += event.deltaY));
    addEventListener("resize", () => this.draw());
  }

  moveTo(number) {
    this.current = number;
    this.element.scrollLeft = (number + 0.5) * CELL_PX - this.element.clientWidth / 2;
    this.draw();
  }

  draw() {
    const { scrollLeft, clientWidth } = this.element;
    const first = Math.max(0, Math.floor(scrollLeft / CELL_PX) - SPARE_CELLS);
    const end = Math.min(this.entries.length, (scrollLeft + clientWidth) / CELL_PX + SPARE_CELLS);
    for (const [number, cell] of this.cells) {
      if (number < first || number >= end) {
        cell.querySelector("img").removeAttribute("src");
        cell.remove();
        this.cells.delete(number);
      }
    }
    for (let number = first; number < end; number++) this.update(number);
    // Pictures wait until the strip rests, so that racing through it asks for none.
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.loadPictures(), SETTLE_MS);
  }

  update(number) {
    const entry = this.entries[number];
    const cell = this.cells.get(number) ?? this.add(number);
    cell.title = entry.name;
    cell.classList.toggle("current", number === this.current);
    cell.classList.toggle("done", entry.is_done);
    const verdict = entry.is_changed ? "✓ changed" : "✓";
    cell.querySelector("span").textContent = entry.is_done ? verdict : entry.remark;
  }

  add(number) {
    const cell = Object.assign(document.createElement("button"), { className: "cell", tabIndex: -1 });
    cell.style.left = `${8 + number * CELL_PX}px`;
    cell.append(Object.assign(new Image(), { alt: "", fetchPriority: "low" }));
    cell.append(document.createElement("span"));
    cell.addEventListener("click", () => this.onChoose(number));
    this.cells.set(number, this.reel.appendChild(cell));
    return cell;
  }

  loadPictures() {
    for (const [number, cell] of this.cells) {
      const image = cell.querySelector("img");
      const url = this.pictureUrl(number, "thumbnail");
      if (image.getAttribute("src") !== url) image.src = url;
    }
  }
}
