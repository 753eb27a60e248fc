// The browser's half of data_upload.DropZone.

const CHUNK = 4 << 20

// These outlive the zone, which is made anew whenever its page is shown again.
const drops = []  // the first is being sent
let zone, count = 0

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath, await new Promise((done, fail) => entry.file(done, fail))]]
  const reader = entry.createReader(), found = []
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    for (const child of batch) found.push(...await filesIn(child))
  }
  return found
}

// A drop takes its place in the line at once, although its folders may take a while to list.
function add(listing) {
  if (drops.push({number: ++count, listing}) === 1) send()
}

// The server says from where it wants the next piece, so it can refuse early and never holds more than one.
async function send(from) {
  const drop = drops[0]
  if (!drop) return
  let message
  try {
    const files = await drop.listing
    drop.bytes ??= new Blob(files.map(([, file]) => file))
    if (from === undefined) message = {files: files.map(([path, file]) => [path, file.size])}
    else message = {from, piece: await drop.bytes.slice(from, from + CHUNK).arrayBuffer()}
  } catch {
    message = {unreadable: true}
  }
  if (drop === drops[0]) zone.model.send_msg({number: drop.number, ...message})
}

function hear({number, from, stop}) {
  if (stop) drops.length = 0
  if (!drops.length || number !== drops[0].number) return
  if (from === undefined) drops.shift()
  else if (from === drops[0].from) return  // an answer to the zone's predecessor
  else drops[0].from = from
  send(from)
}

const takes = event => zone?.root.isConnected && event.dataTransfer.types.includes("Files")
document.addEventListener("dragover", event => takes(event) && zone.root.classList.add("over"))
document.addEventListener("dragleave", () => zone?.root.classList.remove("over"))
document.addEventListener("drop", event => {
  if (!takes(event)) return
  zone.root.classList.remove("over")
  const found = [...event.dataTransfer.items].filter(item => item.kind === "file").map(item => {
    const entry = item.webkitGetAsEntry(), file = item.getAsFile()
    return entry ? filesIn(entry) : [[file.name, file]]
  })
  add(Promise.all(found).then(lists => lists.flat()))
})

export function render({model, view}) {
  view.shadow_el.adoptedStyleSheets = [whichk.styles]
  const root = document.createElement("div")
  root.innerHTML = `<label class="drop"><b>Drop files anywhere</b>or click to choose them
    <input type="file" multiple aria-label="Genotypes, finished runs, results or labels"></label>`
  root.addEventListener("change", ({target}) => {
    if (target.files.length) add([...target.files].map(file => [file.name, file]))
    target.value = ""
  })
  model.on("msg:custom", hear)
  zone = {model, root}
  delete drops[0]?.from
  send()  // an upload that a visit to another page broke off goes on
  return root
}
