// The sortable table of functions. Only the first rows are in the document, until more are asked for.

const PAGE = 100;

class FunctionTable {
  // A column has a title, a className, value(id) to sort by, and fill(cell, id).
  constructor(columns, sortedBy, pick) {
    Object.assign(this, {columns, sortedBy, pick, descending: true, ids: []});
    for (const column of columns) {
      column.header = element("th", "", column.className);
      column.header.append(element("button", column.title));
      column.header.onclick = () => {
        this.descending = column === this.sortedBy ? !this.descending : column.className === "number";
        this.sortedBy = column;
        this.show(this.ids);
      };
      byId("columns").append(column.header);
    }
    byId("more").onclick = () => this.addRows();
  }

  show(ids) {
    const {value} = this.sortedBy, sign = this.descending ? -1 : 1;
    this.ids = ids.sort((a, b) => value(a) < value(b) ? -sign : value(a) > value(b) ? sign : a - b);
    for (const {header} of this.columns) header.removeAttribute("aria-sort");
    this.sortedBy.header.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    byId("rows").replaceChildren();
    this.addRows();
  }

  addRows() {
    const body = byId("rows"), shown = body.rows.length;
    for (const id of this.ids.slice(shown, shown + Math.max(PAGE, shown))) {
      const row = body.insertRow();
      row.tabIndex = 0;
      row.onclick = () => this.pick(id);
      row.onkeydown = event => { if (event.key === "Enter") this.pick(id); };
      for (const column of this.columns) column.fill(row.appendChild(element("td", "", column.className)), id);
    }
    const left = this.ids.length - body.rows.length;
    Object.assign(byId("more"), {hidden: !left, textContent: `Show more (${grouped(left)} left)`});
  }
}
