// The browser's half of components.Browser.

function notify(sentences, seconds) {
  const box = document.createElement("div")
  for (const sentence of sentences) box.appendChild(document.createElement("p")).textContent = sentence
  box.onclick = () => box.remove()
  document.getElementById("notices").replaceChildren(box)
  if (seconds) setTimeout(box.onclick, 1000 * seconds)
}

// The clipboard API is absent on the plain http of a classroom's network; this way works everywhere.
function copyLink() {
  const field = document.body.appendChild(document.createElement("textarea"))
  field.value = location.href
  field.select()
  notify([document.execCommand("copy") ? "Link copied." : "Copy the link from the address bar."], 3)
  field.remove()
}

// The address holds every setting but those of Your data, so loading it again is all that it takes to come back.
async function reconnect(page, usedData) {
  notify([
    `The connection to whichk was lost. This page will come back by itself, ${page === "data" ? "but empty" : "with the same settings"}.`,
    ...usedData ? ["Any files, settings and results on Your data are gone."] : [],
  ])
  const probe = document.querySelector("script[src*='bokeh.min']").src
  while (!await fetch(probe, {method: "HEAD", cache: "no-store"}).then(reply => reply.ok, () => false)) {
    await new Promise(done => setTimeout(done, 1500))
  }
  if (usedData) history.replaceState(null, "", `${location.search || "?"}&lost=data`)
  location.reload()
}

export function render({model, view}) {
  const pageOf = query => new URLSearchParams(query).get("page") ?? "explore"
  let timer, query = model.query, sent = model.heard, usedData = false

  function writeAddress(method = "replaceState") {
    usedData ||= pageOf(query) === "data"
    history[method](null, "", location.pathname + (query && `?${query}`))
  }

  // At once, and again when the settings rest: browsers refuse a flood of addresses, such as a drag would make.
  function writeSparingly() {
    if (!timer) writeAddress()
    clearTimeout(timer)
    timer = setTimeout(() => (timer = undefined, writeAddress()), 250)
  }

  const shows = {
    query() {
      if (model.heard < sent) return  // this is news from before the last Back or Forward
      // Only a change of page enters the history, after the page that is left has its last settings written.
      const leaves = pageOf(model.query) !== pageOf(query)
      if (leaves) writeAddress()
      query = model.query
      if (!leaves) return writeSparingly()
      timer = clearTimeout(timer)
      writeAddress("pushState")
    },
    heard() {
      if (model.heard < sent) return
      query = model.query
      writeAddress()
    },
    flags: () => Object.assign(document.documentElement.dataset, model.flags),
    hidden: () => whichk.hidden.replaceSync(model.hidden.map(name => `.part-${name} {display: none !important}`).join("")),
    notices: () => model.notices.length && notify(model.notices.slice(1), 15),
  }
  for (const [name, show] of Object.entries(shows)) {
    model.on(name, show)
    show()
  }
  model.on("msg:custom", ({name, data}) => {
    const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(new Blob([data])), download: name})
    link.click()
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000)
  })
  document.addEventListener("click", event => {
    if (!event.composedPath()[0].hasAttribute?.("data-copy")) return
    writeAddress()
    copyLink()
  })
  // A file dropped beside the drop zone must not replace the page.
  for (const type of ["dragover", "drop"]) document.addEventListener(type, event => event.preventDefault())
  addEventListener("popstate", () => {
    timer = clearTimeout(timer)
    model.send_msg({link: location.search, count: ++sent})
  })
  let leaving = false
  addEventListener("beforeunload", () => { leaving = true })
  view.model.document.on_event("connection_lost", () => leaving || (leaving = true, reconnect(pageOf(query), usedData)))
}
