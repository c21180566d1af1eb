// The large picture with its boxes: fitting, zooming, clicking a face and dragging a new one.

const MARGIN_PX = 14;
const MIN_DRAG_PX = 6;
const ZOOM = 3;

export class Stage {
  constructor({ onClickFace, onDrawBox }) {
    Object.assign(this, { onClickFace, onDrawBox, size: [1, 1], focus: null, pointer: null });
    this.element = document.getElementById("stage");
    this.frame = document.getElementById("frame");
    this.boxes = document.getElementById("boxes");
    new ResizeObserver(() => this.place()).observe(this.element);
    this.element.addEventListener("pointerdown", (event) => this.press(event));
    this.element.addEventListener("pointermove", (event) => this.move(event));
    this.element.addEventListener("pointerup", (event) => this.release(event));
    this.element.addEventListener("pointerleave", () => (this.pointer = null));
  }

  showPicture(image) {
    image.id = "photo";
    image.draggable = false;
    document.getElementById("photo").replaceWith(image);
  }

  showFaces(sheet, chosen) {
    this.size = sheet.size_wh;
    const boxes = sheet.faces.map((face, number) => {
      const box = this.boxAt(face.box_xyxy, face.role);
      box.classList.toggle("unsure", face.is_unsure);
      box.classList.toggle("chosen", number === chosen);
      box.dataset.face = number;
      box.title = `${face.role}: ${face.reason}`;
      if (number < 9 || number === chosen) {
        box.appendChild(document.createElement("span")).textContent = number + 1;
      }
      return box;
    });
    this.boxes.replaceChildren(...boxes);
    this.place();
  }

  // Zooms in on a point given in shares of the picture, or out with null.
  zoomTo(focus) {
    this.focus = focus;
    this.place();
  }

  place() {
    const room = [this.element.clientWidth, this.element.clientHeight];
    const fit = Math.min(...room.map((side, axis) => (side - 2 * MARGIN_PX) / this.size[axis]));
    const [width, height] = this.size.map((side) => side * fit * (this.focus ? ZOOM : 1));
    const [left, top] = [width, height].map((side, axis) => {
      const spare = room[axis] - side;
      if (spare >= 0 || !this.focus) return spare / 2;
      return Math.min(0, Math.max(spare, room[axis] / 2 - this.focus[axis] * side));
    });
    for (const [name, value] of Object.entries({ left, top, width, height })) {
      this.frame.style[name] = `${value}px`;
    }
  }

  boxAt([x0, y0, x1, y1], kind) {
    const [width, height] = this.size;
    const box = Object.assign(document.createElement("div"), { className: `box ${kind}` });
    const shares = { left: x0 / width, top: y0 / height, width: (x1 - x0) / width, height: (y1 - y0) / height };
    for (const [name, share] of Object.entries(shares)) box.style[name] = `${100 * share}%`;
    return box;
  }

  shareAt({ clientX, clientY }) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  press(event) {
    if (event.button !== 0) return;
    this.drag = { start: event, face: event.target.dataset.face };
    this.element.setPointerCapture(event.pointerId);
  }

  move(event) {
    this.pointer = this.shareAt(event);
    const drag = this.drag;
    if (!drag) return;
    const distance = Math.hypot(event.clientX - drag.start.clientX, event.clientY - drag.start.clientY);
    if (!drag.box && distance < MIN_DRAG_PX) return;
    const ends = [this.shareAt(drag.start), this.pointer];
    drag.box = [Math.min, Math.max].flatMap((pick) =>
      this.size.map((side, axis) => side * pick(ends[0][axis], ends[1][axis])),
    );
    drag.outline?.remove();
    drag.outline = this.boxes.appendChild(this.boxAt(drag.box, "drawn"));
  }

  release(event) {
    this.move(event);
    const drag = this.drag;
    this.drag = null;
    if (drag?.box) this.onDrawBox(drag.box);
    else if (drag?.face) this.onClickFace(Number(drag.face));
  }
}
