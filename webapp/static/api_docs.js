const domNode = document.getElementById("api");

// Without a validator, nothing is sent to another site.
SwaggerUIBundle({ domNode, url: domNode.dataset.description, validatorUrl: null });
