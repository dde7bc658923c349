function showLegends(ranks) {
  const kinds = [COMPUTING, ...KINDS.keys()]
    .slice(0, -1)
    .filter((kind) => ranks.some((rank) => rank.times[kind] > 0));
  for (const legend of document.querySelectorAll(".heading .legend")) {
    legend.append(
      ...kinds.map((kind) => element("li", { className: `kind-${kind}` }, KINDS[kind])),
    );
  }
}

function keepUnitsWithFigures() {
  for (const words of document.querySelectorAll("#findings h3 + p")) {
    words.textContent = words.textContent.replace(/(\d) ([nµm]?s|[kMGTP]?B)\b/g, "$1\u00a0$2");
  }
}

function showReport() {
  const section = (name) => document.getElementById(name);
  const data = JSON.parse(section("data").textContent);
  const ranks = readRanks(data);
  const rankTime = sum(ranks.map((rank) => rank.end - rank.begin));
  const matrix = new Matrix(section("matrix"), data, ranks.length);
  keepUnitsWithFigures();
  showLegends(ranks);
  showCalls(section("sites"), data.sites, rankTime, true);
  showCalls(section("functions"), data.functions, rankTime, false);
  showSizes(section("sizes"), data);
  showPairs(section("pairs"), matrix);
  showLinks(section("links"), data);
  new Timeline(section("timeline"), data, ranks).draw();
  new RankChart(section("ranks"), ranks).draw();
  matrix.draw();
}

showReport();
