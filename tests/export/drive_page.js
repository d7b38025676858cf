// Appended to a flame graph page: uses it through the DOM alone, and leaves what it saw in a comment.
{
  const seen = [], note = (name, value) => seen.push(`${name}: ${value}`);
  const $ = selector => document.querySelector(selector);
  const canvas = $("#canvas"), firstRow = () => [...$("#rows tr").cells].map(cell => cell.textContent).join("|");
  const type = text => { $("#search").value = text; $("#search").dispatchEvent(new Event("input")); };
  const at = (across, depth) => {
    const box = canvas.getBoundingClientRect(), up = 8 + 19 * depth + 9;
    const isInverted = $("#inverted").getAttribute("aria-pressed") === "true";
    return {clientX: box.left + across * box.width, clientY: isInverted ? box.top + up : box.bottom - up};
  };
  const hover = (across, depth) => {
    canvas.dispatchEvent(new MouseEvent("mousemove", at(across, depth)));
    return $("#tip").hidden ? "nothing" : $("#tip").innerText.replaceAll("\n", "|");
  };
  const colour = (across, depth) => {
    const box = canvas.getBoundingClientRect(), {clientX, clientY} = at(across, depth);
    return canvas.getContext("2d").getImageData(clientX - box.left, clientY - box.top - 7, 1, 1).data.join();
  };

  note("total", $("#total").textContent);
  note("losses", $("#losses").innerText);
  note("left", hover(0.02, 1));
  note("right", hover(0.98, 1));
  note("first row", firstRow());
  canvas.dispatchEvent(new MouseEvent("click", at(0.02, 1)));
  note("zoomed", hover(0.98, 1));
  $("#reset").click();
  note("reset", hover(0.98, 1));
  note("painted", colour(0.98, 1));
  type("SCRIPT");
  note("search", `${$("#matched").textContent} ${$("#rows").rows.length} ${colour(0.02, 1)}`);
  type("/^b[12]$/");
  note("regex", $("#matched").textContent);
  type("/(/");
  note("bad regex", $("#matched").textContent);
  type("");
  $("#columns th").click();
  note("by name", firstRow());
  $("#inverted").click();
  note("inverted", `${hover(0.02, 1)} under ${hover(0.02, 2)}`);
  note("elements", document.querySelectorAll("*").length < 2000 ? "few" : "many");
  note("images", document.images.length);
  document.body.replaceChildren(document.createComment(`\n${seen.join("\n")}\n`));
}
