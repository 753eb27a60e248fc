// The browser's half of components.Html.

// A log slider counts steps; its ends are in data-low and data-high.
function textOf(input) {
  if (input.type === "checkbox") return input.checked ? "1" : "0"
  const {low, high} = input.dataset
  return low ? String(+(low * (high / low) ** (input.value / input.max)).toPrecision(3)) : input.value
}

function setText(input, text) {
  const {low, high} = input.dataset
  if (input.type === "checkbox") input.checked = text === "1"
  else input.value = low ? Math.round(input.max * Math.log(text / low) / Math.log(high / low)) : text
  if (input.type === "range") input.setAttribute("aria-valuetext", text)
}

export function render({model, view}) {
  view.shadow_el.adoptedStyleSheets = [whichk.styles, whichk.hidden]
  const root = document.createElement("div")
  const all = selector => root.querySelectorAll(selector)
  let sent = model.heard, held

  function mirror() {
    if (model.heard < sent) return
    if (held) return report(held)
    const values = new URLSearchParams(model.values)
    for (const input of all("[data-name]")) {
      if (!input.dataset.typing) setText(input, values.get(input.dataset.name))
    }
  }

  function draw() {
    const focused = view.shadow_el.activeElement, buttons = [...all("button, a, select")]
    const open = [...all("details[open][data-key]")].map(details => details.dataset.key)
    root.innerHTML = model.content
    for (const details of all("details[data-key]")) details.open = open.includes(details.dataset.key)
    all("button, a, select")[buttons.indexOf(focused)]?.focus({preventScroll: true})
    const parts = model.get_child("parts")
    for (const slot of all("[data-slot]")) slot.append(parts[model.slots.indexOf(slot.dataset.slot)] ?? "")
    mirror()
  }

  function flag() {
    root.className = model.classes
  }

  const send = input => model.send_msg({name: input.dataset.name, text: textOf(input), count: ++sent})

  function report(input) {
    for (const twin of all(`[data-name=${input.dataset.name}]`)) {
      delete twin.dataset.typing
      if (twin !== input) setText(twin, textOf(input))
    }
    // A drag outruns the server, so a slider holds its newest value back until the last one has been heard.
    const waiting = held
    held = input.type === "range" && model.heard < sent ? input : undefined
    if (waiting && waiting !== input) send(waiting)
    if (!held) send(input)
  }

  root.addEventListener("input", ({target}) => {
    if (!target.dataset.name) return
    if (target.type === "text") target.dataset.typing = "yes"
    else report(target)
  })
  root.addEventListener("change", ({target}) => {
    if (target.type === "text") report(target)
    if (target.dataset.choose) model.send_msg({action: target.dataset.choose + target.value})
  })
  root.addEventListener("click", event => {
    const button = event.target.closest("[data-action]"), link = event.target.closest("a[href^='?']")
    if (button) model.send_msg({action: button.dataset.action})
    if (link && !event.ctrlKey && !event.metaKey) {
      event.preventDefault()
      model.send_msg({link: link.getAttribute("href")})
    }
  })

  model.on("content", draw)
  model.on(["values", "heard"], mirror)
  model.on("classes", flag)
  draw()
  flag()
  return root
}
