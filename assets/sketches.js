// Builds a report's plots with BokehJS's own constructors, from the description that figures/embed.py writes.

whichk.showSketches = sketches => {
  const ARRAYS = {
    float32: Float32Array, float64: Float64Array, int8: Int8Array, int16: Int16Array, int32: Int32Array,
    uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array,
  }
  const built = [], scripts = []

  function model(number) {
    if (!built[number]) {
      const [kind, {args, ...properties}] = sketches[number]
      const given = Object.entries(properties).map(([name, each]) => [name, value(each)])
      built[number] = new Bokeh.Models[kind](Object.fromEntries(given))
      if (args) scripts.push([built[number], args])
    }
    return built[number]
  }

  function array({bytes, type, shape}) {
    const text = atob(bytes), octets = new Uint8Array(text.length)
    for (let i = 0; i < text.length; i++) octets[i] = text.charCodeAt(i)
    return shape.length > 1 ? shapedArray(octets.buffer, type, shape) : new ARRAYS[type](octets.buffer)
  }

  function value(plain) {
    if (plain === null || typeof plain != "object") return plain
    if (Array.isArray(plain)) return plain.map(value)
    if ("model" in plain) return model(plain.model)
    if ("bytes" in plain) return array(plain)
    if ("number" in plain) return Number(plain.number)
    const entries = plain.entries.map(value)
    return entries.every(([key]) => typeof key == "string") ? Object.fromEntries(entries) : new Map(entries)
  }

  const places = [...document.querySelectorAll("[data-sketch]")]
  const roots = places.map(place => model(+place.dataset.sketch))
  // A script gets its arguments last, since they may name the plot that holds it.
  for (const [script, args] of scripts) script.args = value(args)
  spareStyleWork()  // the plots are first painted before the page has loaded
  Bokeh.embed.add_document_standalone(new Bokeh.Document({roots}), document.body, places)
}
