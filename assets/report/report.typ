// Everything that comes from the study arrives as JSON strings, which Typst sets as they are.
#let report = json(bytes(sys.inputs.data))
#let (ink, muted, rule, wash, accent) = ("#1f2933", "#5f6b7a", "#dde2e8", "#f4f6f8", "#0072b2").map(rgb)

#set document(title: report.title)
#set text(font: report.fonts + ("Noto Sans", "DejaVu Sans") + report.han, size: 10pt, fill: ink, lang: "en")
#set par(leading: 0.68em, spacing: 1.1em)
#set list(indent: 2pt, spacing: 0.9em)
#set page(paper: "a4", margin: (x: 21mm, top: 20mm, bottom: 22mm), footer: context {
  set text(8pt, fill: muted)
  grid(columns: (1fr, auto), gutter: 12pt, report.title, counter(page).display("1 / 1", both: true))
})
#set heading(numbering: (..levels) => if levels.pos().len() == 1 { str(levels.at(0)) })
#show heading.where(level: 1): it => block(above: 26pt, below: 12pt, width: 100%, sticky: true,
  stroke: (bottom: 0.6pt + rule), inset: (bottom: 7pt),
  text(15pt, [#text(fill: accent, counter(heading).display()) #h(6pt) #it.body]))
#show heading.where(level: 2): it => block(above: 16pt, below: 8pt, sticky: true, text(10.5pt, it.body))
// A long unbroken run, such as a link or a hash, may break anywhere rather than leave the page.
#show regex("[!-~]{40,}"): it => it.text.clusters().chunks(10).map(part => box(part.join())).join()

#let note(words) = text(8.5pt, fill: muted, words)

// A paragraph runs in the direction of its first letter.
#let directed(words, body) = {
  let first = words.find(regex("\p{L}"))
  let leftward = first != none and first.contains(regex("[\p{Arabic}\p{Hebrew}\p{Syriac}\p{Thaana}]"))
  set text(dir: if leftward { rtl } else { ltr })
  block(width: 100%, spacing: 6pt, body)
}

#let paragraph(it) = {
  if it.style == "lead" { block(sticky: true, above: 20pt, text(11.5pt, it.text)) }
  else if it.style in ("note", "base") { block(above: 9pt, par(leading: 0.55em, note(it.text))) }
  else if it.style == "warning" {
    block(width: 100%, inset: 10pt, fill: rgb("#fdf3ec"), stroke: (left: 3pt + rgb("#d55e00")), it.text)
  }
  else if it.style == "code" {
    block(width: 100%, inset: 10pt, fill: wash, text(8.5pt, font: "DejaVu Sans Mono", it.text))
  }
  else { par(it.text) }
}

#let listing(it) = block(above: 12pt, below: 12pt, breakable: it.rows.len() > 14, {
  // Many columns of figures would leave no room for the names, so they share what is left.
  let wide = it.header.len() > 6
  set text(if wide { 7.5pt } else { 9pt })
  // Labels such as card_payment_fee_charged must wrap within their column.
  show regex("[\w.]{18,}"): it => it.text.matches(regex("[^_.]{1,16}[_.]*|[_.]+")).map(part => box(part.text)).join()
  table(
    columns: range(it.header.len()).map(i => if i < it.worded { (i + 1) * 2.6fr } else if wide { 1fr } else { auto }),
    align: (x, y) => (if x < it.worded { left } else { right }) + (if y == 0 { bottom } else { top }),
    stroke: (x, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.4pt + rule }),
    inset: (x: if wide { 2pt } else { 6pt }, y: 5pt),
    table.header(..it.header.map(strong)),
    ..it.rows.enumerate().map(((place, row)) => if place in it.strong { row.map(strong) } else { row }).flatten(),
  )
})

#let chart(it) = block(breakable: false, above: 16pt, below: 12pt, {
  heading(level: 2, outlined: false, it.title)
  image(bytes(it.svg), format: "svg", width: 100%, alt: it.title)
  if it.caption != "" { block(above: 6pt, note(it.caption)) }
})

#let panels(it) = block(breakable: false, grid(columns: (1fr,) * 3, row-gutter: 10pt, align: bottom,
  ..it.panels.map(panel => stack(spacing: 4pt, pad(right: 8pt, text(8.5pt, panel.title)),
    image(bytes(panel.svg), format: "svg", width: 100%, alt: panel.title)))))

#let shaded(piece) = if piece.fill == none { piece.text } else {
  let words = if piece.against { underline(stroke: (dash: "dotted"), offset: 2pt, piece.text) } else { piece.text }
  highlight(fill: rgb(piece.fill), radius: 1.5pt, extent: 0.5pt, top-edge: 0.9em, bottom-edge: -0.28em, words)
}

#let card(it) = block(breakable: false, width: 100%, spacing: 8pt, inset: (x: 10pt, y: 9pt), fill: wash,
  stroke: (left: 3pt + rgb(it.colour)), {
  set par(leading: 0.55em)
  block(below: 7pt, grid(columns: (1fr, auto), gutter: 10pt, strong(it.title), strong(it.count)))
  block(spacing: 6pt, {
    note((it.tone, ..it.facts, ..it.provenance).filter(fact => fact != "").join(" · "))
    for flag in it.flags [ #highlight(fill: rgb("#fbe3d1"), extent: 2pt, text(8.5pt, fill: rgb("#8a3d00"), flag)) #h(3pt)]
  })
  for words in (it.summary, ..it.specifics).filter(words => words != "") { block(spacing: 6pt, text(9pt, words)) }
  for (pieces, source) in it.quotes {
    block(above: 6pt, below: 0pt, width: 100%, inset: (top: 6pt), stroke: (top: 0.4pt + rule),
      directed(pieces.map(piece => piece.text).join(), [#text(10pt, font: ("Libertinus Serif", ..report.han), pieces.map(shaded).join()) #h(2pt) #box(text(7pt, fill: muted, dir: ltr, source))]))
  }
  block(above: 8pt, directed(it.words, emph(note(it.words))))
})

#let example(it) = {
  let words = it.pieces.map(piece => piece.text).join()
  block(breakable: words.matches("\n").len() > 25, above: 20pt, {
    heading(level: 2, outlined: false, it.title)
    block(below: 7pt, sticky: true, note(it.note))
    block(width: 100%, inset: 9pt, stroke: 0.5pt + rule, radius: 3pt, below: 8pt,
      directed(words, text(9.5pt, it.pieces.map(shaded).join())))
    text(8.5pt, it.key.map(shaded).join(h(10pt)))
  })
}

#let renderers = (
  heading: it => heading(level: 2, outlined: false, it.text),
  paragraph: paragraph,
  bullets: it => list(..it.items),
  table: listing,
  figure: chart,
  panels: panels,
  cards: it => {
    heading(level: 2, outlined: false)[Topic by topic]
    block(sticky: true, note(it.guide))
    it.cards.map(card).join()
  },
  example: example,
)

#block(below: 10pt, text(9pt, fill: muted, report.byline))
#text(24pt, weight: "bold", report.title)

#if report.scope != "" { par(strong(report.scope)) }

#let body = report.sections.position(section => section.key not in ("summary", "conclusion"))
#let appendix = report.sections.position(section => section.appendix)
#for (place, section) in report.sections.enumerate() {
  if place == body and place > 0 and report.sections.len() > 4 {
    pagebreak(weak: true)
    heading(level: 2, outlined: false)[Contents]
    outline(title: none, depth: 1)
  }
  if place == appendix and place > 0 {
    pagebreak(weak: true)
    text(18pt, weight: "bold")[Appendix: tables, checks and methods]
  }
  heading(level: 1, section.title)
  for part in section.blocks { renderers.at(part.kind)(part) }
}
