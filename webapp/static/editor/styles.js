// The editors write styles into markup, which the content security policy blocks. This sets the
// same styles through the CSS object model, which it allows, so these pages need no looser policy.
{
  // Code fields add <style> elements. They get an inert one, whose text goes into a stylesheet.
  const create = document.createElement.bind(document);
  document.createElement = (tag, options) => {
    if (tag !== "style") return create(tag, options);
    const [standIn, sheet] = [create("template"), new CSSStyleSheet()];
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    new MutationObserver(() => sheet.replaceSync(standIn.textContent)).observe(standIn, { childList: true });
    return standIn;
  };

  // Icons and the bpmn.io logo have style attributes.
  const { get, set } = Object.getOwnPropertyDescriptor(Element.prototype, "innerHTML");
  Object.defineProperty(Element.prototype, "innerHTML", {
    get,
    set(html) {
      set.call(this, html?.replace?.(/(<[^<>]*\s)style="/g, '$1data-css="') ?? html);
      for (const each of this.querySelectorAll("[data-css]")) {
        each.style.cssText = each.dataset.css;
        delete each.dataset.css;
      }
    },
  });
}
