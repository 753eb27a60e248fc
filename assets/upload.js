// The browser's half of data_upload.DropZone.

const CHUNK = 4 << 20

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath, await new Promise((done, fail) => entry.file(done, fail))]]
  const reader = entry.createReader(), found = []
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    for (const child of batch) found.push(...await filesIn(child))
  }
  return found
}

export function render({model, view}) {
  view.shadow_el.adoptedStyleSheets = [whichk.styles]
  const root = document.createElement("div")
  root.innerHTML = `<label class="drop"><b>Drop files here</b>or click to choose them
    <input type="file" multiple aria-label="Genotypes or finished runs, with optional labels"></label>`
  let answer

  // One piece at a time, so that the server can refuse early and never holds more than a piece in memory.
  async function upload(files) {
    const ask = message => new Promise(done => { answer = done; model.send_msg(message) })
    if (!files.length || !await ask({upload: files.map(([path, file]) => [path, file.size])})) return
    for (const [index, [, file]] of files.entries()) {
      for (let start = 0; start < file.size; start += CHUNK) {
        if (!await ask({index, piece: await file.slice(start, start + CHUNK).arrayBuffer()})) return
      }
    }
    model.send_msg({uploaded: true})
  }

  root.addEventListener("change", ({target}) => {
    upload([...target.files].map(file => [file.name, file]))
    target.value = ""
  })
  root.addEventListener("dragover", event => event.preventDefault())
  root.addEventListener("drop", async event => {
    event.preventDefault()
    const found = [...event.dataTransfer.items].filter(item => item.kind === "file").map(item => {
      const entry = item.webkitGetAsEntry(), file = item.getAsFile()
      return entry ? filesIn(entry) : [[file.name, file]]
    })
    upload((await Promise.all(found)).flat())
  })
  model.on("msg:custom", message => answer?.(message.go))
  return root
}
