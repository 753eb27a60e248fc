// The browser's half of components.Browser.

// A notice stays beside earlier ones, but a sentence is on show only once.
function notify(sentence, seconds) {
  const notices = document.getElementById("notices"), line = document.createElement("p")
  for (const earlier of [...notices.children]) if (earlier.textContent === sentence) earlier.remove()
  line.textContent = sentence
  line.onclick = () => line.remove()
  notices.append(line)
  if (seconds) setTimeout(line.onclick, 1000 * seconds)
}

const addressOf = query => location.origin + location.pathname + (query && `?${query}`)
const pageOf = query => new URLSearchParams(query).get("page") ?? "explore"
const lessonOf = query => new URLSearchParams(query).get("lesson")
const placeOf = query => [pageOf(query), lessonOf(query)].join()

function scrollToStart() {
  for (const area of document.querySelectorAll("main, aside")) area.scrollTop = 0
}

// The clipboard API is absent on the plain http of a classroom's network; this way works everywhere.
function copyLink(query, button) {
  const field = document.body.appendChild(document.createElement("textarea"))
  field.value = addressOf(query)
  field.select()
  notify(document.execCommand("copy") ? "Link copied." : "Copy the link from the address bar.", 3)
  field.remove()
  button.focus()
}

// The address holds every setting but those of Your data, so loading it again is all that it takes to come back.
async function reconnect(page, usedData) {
  const how = page === "data" ? "but empty" : "with the same settings"
  notify(`The connection to whichk was lost. This page will come back by itself, ${how}.`)
  if (usedData) notify("Any files, settings and results on Your data are gone.")
  const probe = document.querySelector("script[src*='bokeh.min']").src
  while (!await fetch(probe, {method: "HEAD", cache: "no-store"}).then(reply => reply.ok, () => false)) {
    await new Promise(done => setTimeout(done, 1500))
  }
  if (usedData) history.replaceState(history.state, "", `${location.search || "?"}&lost=data`)
  location.reload()
}

export function render({model, view}) {
  let timer, copier, query = model.query, sent = model.heard, noticed = 0, usedData = false, leaving = false, lost = false
  // The visitor's last address outside the lessons. It is kept with each entry of the history, and so outlasts a reload.
  let own = lessonOf(query) && history.state?.own || null

  function writeAddress(method = "replaceState") {
    usedData ||= pageOf(query) === "data"
    if (!lessonOf(query)) own = `?${query}`
    history[method]({own}, "", addressOf(query))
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
      // Only a change of page or lesson enters the history, after the one that is left has its last settings written.
      const leaves = placeOf(model.query) !== placeOf(query)
      if (leaves) writeAddress()
      query = model.query
      if (!leaves) return writeSparingly()
      timer = clearTimeout(timer)
      writeAddress("pushState")
      scrollToStart()
    },
    heard() {
      if (model.heard < sent) return
      if (placeOf(model.query) !== placeOf(query)) scrollToStart()
      query = model.query
      writeAddress()
    },
    flags: () => showFlags(model.flags),
    hidden: () => whichk.hidden.replaceSync(model.hidden.map(name => `.part-${name} {display: none !important}`).join("")),
    notices() {
      for (const [number, sentence] of model.notices) if (number > noticed) notify(sentence, 15)
      noticed = model.notices.at(-1)?.[0] ?? 0
    },
  }
  for (const [name, show] of Object.entries(shows)) {
    model.on(name, show)
    show()
  }
  model.send_msg({system_is_dark: SYSTEM_DARK.matches, own})
  SYSTEM_DARK.addEventListener("change", () => model.send_msg({system_is_dark: SYSTEM_DARK.matches}))
  model.on("msg:custom", ({copy, name, data}) => {
    if (copy !== undefined) return copyLink(copy, copier)
    const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(new Blob([data])), download: name})
    link.click()
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000)
  })
  // The link comes from the server, which may not yet have heard of a value that was typed a moment ago.
  document.addEventListener("click", event => {
    if (!event.composedPath()[0].hasAttribute?.("data-copy")) return
    copier = event.composedPath()[0]
    if (lost) copyLink(query, copier)
    else model.send_msg({copy: true})
  })
  // A file dropped beside the drop zone must not replace the page.
  for (const type of ["dragover", "drop"]) document.addEventListener(type, event => event.preventDefault())
  addEventListener("popstate", () => {
    timer = clearTimeout(timer)
    model.send_msg({link: location.search, count: ++sent})
  })
  addEventListener("pageshow", event => event.persisted && location.reload())  // a stored page has no connection
  addEventListener("beforeunload", event => {
    leaving = true
    if (model.warns_on_leaving && !lost) event.preventDefault()
  })
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => { leaving = false })  // the visitor has stayed
  view.model.document.on_event("connection_lost", () => leaving || lost || (lost = true, reconnect(pageOf(query), usedData)))
}
