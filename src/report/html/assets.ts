// The page's style and script. Its content security policy admits these two, by their hashes, and nothing else.

export const STYLE = `
:root { color-scheme: light dark; --ink: #1f2328; --paper: #fff; --faint: #59636e; --line: #d1d9e0; --panel: #f6f8fa;
  --red: #c01c28; --amber: #845800; --green: #116329; --blue: #0550ae; --added: #dafbe1; --removed: #ffebe9; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6edf3; --paper: #0d1117; --faint: #9ea7b3; --line: #3d444d; --panel: #161b22;
    --red: #ff7b72; --amber: #e3b341; --green: #56d364; --blue: #79c0ff; --added: #12361f; --removed: #491a1d; }
}
[hidden] { display: none !important; }
body { margin: 0 auto; max-width: 72rem; padding: 1rem 1.5rem 4rem; color: var(--ink); background: var(--paper);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: .5rem 0; } h2 { font-size: 1.2rem; margin: 1.5rem 0 0; } h3 { font-size: 1.05rem; margin: 1.5rem 0 .5rem; }
a { color: var(--blue); } :focus-visible { outline: 2px solid var(--blue); outline-offset: 1px; }
code, pre { font: 13px/1.45 ui-monospace, monospace; } p { margin: .25rem 0; white-space: pre-wrap; }
.faint, .remark { color: var(--faint); }
.card { border: 1px solid var(--line); border-left: 4px solid var(--tone); border-radius: 6px; margin: .5rem 0; padding: .4rem .75rem; }
.card p { max-height: 18rem; overflow: auto; }
.grave, .delete, .replace { --tone: var(--red); } .caution, .update, .finish { --tone: var(--amber); }
.create { --tone: var(--green); } .plain, .adopt, .forget { --tone: var(--blue); }
b { color: var(--tone); }
form { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: .5rem; align-items: center; padding: .5rem 0; background: var(--paper); }
input, select, button { font: inherit; color: inherit; background: var(--panel); border: 1px solid var(--line); border-radius: 6px; padding: .25rem .5rem; }
input { flex: 1 1 14rem; }
.change, .group { border-bottom: 1px solid var(--line); scroll-margin-top: 4rem; } summary b { display: inline-block; width: 4.5rem; }
summary { cursor: pointer; padding: .3rem 0; scroll-margin-top: 4rem; }
pre { margin: 0 0 .5rem; padding: .5rem; background: var(--panel); border-radius: 6px; white-space: pre-wrap; }
pre span { display: block; } .added { background: var(--added); } .removed { background: var(--removed); } .field { color: var(--blue); }
li { margin: .2rem 0; } li:target { outline: 2px solid var(--blue); } ol { padding-left: 3.5rem; }
.rows { display: grid; grid-template-columns: max-content 1fr; gap: .25rem 1rem; margin: 0; } dt { color: var(--faint); } dd { margin: 0; }
.operations, .operations ul { list-style: none; padding-left: 0; } .operations ul { padding-left: 1rem; border-left: 2px solid var(--line); }
.operations p { padding-left: 1.5rem; }
svg { display: block; margin: .5rem auto; max-width: 100%; height: auto; } svg.narrow { display: none; }
@media (max-width: 48rem) {
  body { padding-inline: .75rem; } .rows { grid-template-columns: 1fr; } ol { padding-left: 2.5rem; }
  svg.wide { display: none; } svg.narrow { display: block; }
}
svg path { fill: none; stroke: var(--faint); } svg rect { fill: var(--panel); stroke: var(--tone, var(--line)); }
svg text { fill: var(--ink); font: 12px ui-monospace, monospace; }
`;

export const SCRIPT = `
for (const section of document.querySelectorAll('.changes')) {
  const form = section.querySelector('form');
  const { search, action, toggle, tally } = form.elements;
  const rows = [...section.querySelectorAll('.change')];
  let texts;
  const filter = () => {
    texts ??= rows.map((row) => row.textContent.toLowerCase());
    const words = search.value.toLowerCase().split(/\\s+/).filter(Boolean);
    rows.forEach((row, index) => {
      row.hidden = !words.every((word) => texts[index].includes(word)) || (action.value && !row.classList.contains(action.value));
    });
    tally.value = rows.filter((row) => !row.hidden).length + ' of ' + rows.length;
  };
  form.addEventListener('input', filter);
  form.addEventListener('submit', (event) => event.preventDefault());
  toggle.addEventListener('click', () => {
    const shown = rows.filter((row) => !row.hidden);
    const open = shown.some((row) => !row.open);
    for (const row of shown) row.open = open;
  });
  form.hidden = false;
}
addEventListener('hashchange', () => document.querySelector(':target')?.closest('details')?.setAttribute('open', ''));
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target.matches('input')) return;
  event.preventDefault();
  const boxes = [...document.querySelectorAll('input')];
  (boxes.find((box) => box.getBoundingClientRect().bottom > 0) ?? boxes.at(-1))?.focus();
});
`;
