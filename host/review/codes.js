// The form for Niu et al.'s coding scheme. The server says which questions and answers there are.

export class Codes {
  constructor(scheme, onChange) {
    this.scheme = scheme;
    this.form = document.getElementById("codes");
    this.form.replaceChildren(...scheme.map(questionFields));
    this.form.addEventListener("change", (event) => {
      event.target.blur();
      onChange(this.read());
    });
  }

  show(face) {
    this.form.hidden = !face;
    for (const input of this.form.querySelectorAll("input")) {
      input.checked = [face?.codes[input.name]].flat().includes(input.value);
    }
  }

  read() {
    const answers = new FormData(this.form);
    return Object.fromEntries(
      this.scheme.map(({ key, many }) => [key, many ? answers.getAll(key) : answers.get(key)]),
    );
  }
}

function questionFields({ key, title, answers, many }) {
  const fields = document.createElement("fieldset");
  fields.appendChild(document.createElement("legend")).textContent = title;
  for (const value of answers) {
    const input = Object.assign(document.createElement("input"), { name: key, value });
    input.type = many ? "checkbox" : "radio";
    fields.appendChild(document.createElement("label")).append(input, value);
  }
  return fields;
}
