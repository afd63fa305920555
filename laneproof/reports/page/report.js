const byWords = new Intl.Collator("en", { numeric: true }).compare;
const compare = (a, b) => (a && b && isFinite(a) && isFinite(b) && a - b) || byWords(a, b);

for (const figure of document.querySelectorAll("figure.live")) {
  const body = figure.querySelector("tbody");
  const headings = [...figure.querySelectorAll("th")];
  figure.querySelector("input").addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/);
    for (const row of body.rows) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      row.hidden = !words.every((word) => text.includes(word));
    }
  });
  headings.forEach((heading, column) =>
    heading.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const text = (row) => row.cells[column].textContent;
      for (const row of [...body.rows].sort((a, b) => sign * compare(text(a), text(b)))) body.append(row);
    }),
  );
}

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
