const domNode = document.getElementById("api");

// Without a validator, nothing is sent to another site.
// A long list is drawn only as far as it is in view, so the filter stands in for the browser's search.
SwaggerUIBundle({ domNode, url: domNode.dataset.description, validatorUrl: null, filter: true });
