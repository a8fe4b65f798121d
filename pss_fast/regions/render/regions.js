// The regions of the page, as [label, left, top, right, bottom]. Later ones cover earlier ones.
() => {
  const LOGO = /(?<!cata)logo(?!ut|n|ff)|brand(?!s)|site[-_]?(title|name)/i;
  const MENU = /(^|[^a-z])(top|main|side|sub)?(nav|navi|navigation|navbar|menu|menubar)([^a-z]|$)/i;
  const NOT_MENU = /pagina|pager|social|carousel|slider|breadcrumb|nav-tabs|filter|icons/i;
  const HEADER_HEIGHT = 350; // a logo further down is a partner's
  const TALLEST_BAND = 1.25; // windows; a taller background is that of the page
  const LEAST_IMAGE = 12;

  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const names = (element) => ["id", "class"].map((key) => element.getAttribute(key)).join(" ");
  const sides = (rect) => [rect.left, rect.top, rect.right, rect.bottom];
  const own = (element) => sides(element.getBoundingClientRect());
  const area = (box) => Math.max(box[2] - box[0], 0) * Math.max(box[3] - box[1], 0);
  const join = (a, b) => a.map((side, i) => (i < 2 ? Math.min : Math.max)(side, b[i]));
  const meet = (a, b) => a.map((side, i) => (i < 2 ? Math.max : Math.min)(side, b[i]));
  const hasPicture = (element) => getComputedStyle(element).backgroundImage.includes("url(");
  const hasText = (element) => Boolean(element.innerText?.trim());
  const outermost = (list) => {
    const listed = new Set(list);
    const within = (element) => element && (listed.has(element) || within(element.parentElement));
    return list.filter((element) => !within(element.parentElement));
  };
  const moveTo = (top) => scrollTo({ left: 0, top, behavior: "instant" });

  function clipped(element, box) {
    for (let outer = element; (outer = outer.parentElement) && outer !== document.body; ) {
      const style = getComputedStyle(outer);
      if (style.overflowX !== "visible" && style.display !== "inline") box = meet(box, own(outer));
      if (style.position === "fixed") break;
    }
    return meet(box, [0, 0, innerWidth, Infinity]);
  }

  const shows = (element) =>
    element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
    area(clipped(element, own(element))) > 4;

  // Under another slide, or under a dialog.
  function isCovered(element, box) {
    const x = (box[0] + box[2]) / 2, y = (box[1] + box[3]) / 2;
    moveTo(y < innerHeight ? 0 : y - innerHeight / 2);
    const stack = document.elementsFromPoint(x, y - scrollY);
    const above = stack.slice(0, Math.max(stack.indexOf(element), 0));
    const covered = above.some((other) => {
      const hides = other.tagName === "IMG" || /^rgb\(/.test(getComputedStyle(other).backgroundColor);
      const large = area(own(other)) > 0.9 * area(box);
      return hides && large && !element.contains(other) && shows(other);
    });
    moveTo(0);
    return covered;
  }

  // A heading is as wide as the page, but the logo is only what is drawn in it.
  function drawn(element) {
    const inside = [element, ...all("*", element)].filter(shows);
    const boxes = inside.filter((e) => e.matches("img, svg") || hasPicture(e)).map(own);
    for (const node of inside.flatMap((e) => [...e.childNodes])) {
      if (node.nodeType !== Node.TEXT_NODE || !node.data.trim()) continue;
      const range = document.createRange();
      range.selectNode(node);
      boxes.push(sides(range.getBoundingClientRect()));
    }
    const seen = boxes.filter((box) => area(clipped(element, box)));
    return seen.length ? seen.reduce(join) : [0, 0, 0, 0];
  }

  function logos() {
    const fits = (element) => {
      const box = drawn(element);
      const small = box[2] - box[0] < 700 && box[3] - box[1] < 250;
      return area(box) && small && box[1] < HEADER_HEIGHT && all("a", element).length < 3;
    };
    const named = all("body *").filter((e) =>
      LOGO.test(`${names(e)} ${e.matches("img") ? e.alt + e.src.split("/").pop() : ""}`));
    const headings = all("header h1, #header h1, .header h1");
    const first = [...named, ...headings].find((element) => shows(element) && fits(element));
    return first ? [[first, drawn(first)]] : [];
  }

  function menus(logo) {
    const isOther = (element) => NOT_MENU.test(names(element) + names(element.parentElement));
    const links = (element) =>
      all("a", element).filter((a) => shows(a) && hasText(a) && !logo?.contains(a) && !a.contains(logo));
    const named = all("body *").filter((e) => e.matches("nav, [role=navigation]") || MENU.test(names(e)));
    const lists = new Set(named.flatMap((e) => (e.matches("ul") || !e.querySelector("ul") ? e : all("ul", e))));
    const found = [...lists].filter((list) => links(list).length >= 3 && !isOther(list) && !list.querySelector("p"));
    return outermost(found).map((list) => {
      const boxes = links(list).map(own);
      if (area(own(list)) && !list.contains(logo)) boxes.push(own(list));
      return [list, boxes.reduce(join)];
    });
  }

  const isLarge = (box, least) => Math.min(box[2] - box[0], box[3] - box[1]) >= least;
  const boxed = (elements) => elements.filter(shows).map((element) => [element, own(element)]);
  const images = () =>
    boxed(all("body *").filter((element) => {
      if (element.matches("img, video")) return element.naturalWidth !== 0 && isLarge(own(element), LEAST_IMAGE);
      if (!isLarge(own(element), 4 * LEAST_IMAGE)) return false;
      if (element.matches("svg")) return true;
      // A photo that fills a band looks the same whether it is an <img> or a background.
      const { backgroundSize, backgroundImage } = getComputedStyle(element);
      const fills = /cover|contain|100%/.test(backgroundSize) && hasPicture(element) && !/\.svg"\)$/.test(backgroundImage);
      return fills && own(element)[3] - own(element)[1] < TALLEST_BAND * innerHeight;
    }));

  moveTo(0);
  const marks = boxed(all("[data-region]"));
  const marked = (label) => marks.filter(([element]) => element.dataset.region === label);
  const guessed = (found) => found.filter(([element]) => !element.closest("[data-region]"));
  const logo = marked("logo").length ? [] : guessed(logos());
  const layers = [
    ["paragraph", guessed(boxed(all("p").filter(hasText)))],
    ["image", guessed(images()).filter(([element]) => !logo[0]?.[0].contains(element))],
    ["menu", marked("menu").length ? [] : guessed(menus((logo[0] ?? marked("logo")[0])?.[0] ?? null))],
    ["logo", logo],
  ];
  const regions = [
    ...layers.flatMap(([label, found]) => found.map((pair) => [label, ...pair])),
    ...marks.map((pair) => [pair[0].dataset.region.trim(), ...pair]),
  ]
    .filter(([label]) => label && label !== "background")
    .map(([label, element, box]) => [label, element, clipped(element, box)])
    .filter(([, element, box]) => area(box) && !isCovered(element, box));
  // A picture covers the box of a paragraph that flows round it, but not a caption that lies on it.
  const pictures = regions.filter(([label]) => label === "image").map((region) => region[2]);
  const isCaption = (box) => pictures.some((picture) => area(meet(box, picture)) > 0.95 * area(box));
  for (const region of regions) {
    const [label, , box] = region;
    region.rank = label === "paragraph" && !isCaption(box) ? -2 : ["menu", "logo"].indexOf(label);
  }
  regions.sort((a, b) => a.rank - b.rank || area(b[2]) - area(a[2]));
  return regions.map(([label, , box]) => [label, ...box]);
}
