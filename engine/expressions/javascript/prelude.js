// Gives a script what Camunda 7 does: its variables, `execution`, and Spin's and Java's methods.
// It evaluates to the function that takes one request and gives its answer, both as JSON.
(function (requestText) {
  "use strict";
  const { parse, stringify } = JSON;
  const request = parse(requestText);
  const { variables } = request;
  const has = (object, name) => Object.hasOwn(object, name);
  const hide = (target, methods) => {
    for (const [name, value] of Object.entries(methods)) {
      Object.defineProperty(target, name, { value, writable: true, configurable: true });
    }
  };
  const asJson = (value) =>
    stringify(value ?? null, (_, each) => {
      if (typeof each === "number" && !Number.isFinite(each)) {
        throw new TypeError(`${each} is not a number that a variable can hold`);
      }
      if (typeof each === "function" || each instanceof Map || each instanceof Set) {
        throw new TypeError("a variable cannot hold a function, a Map or a Set");
      }
      return each;
    });
  function itself() {
    return this.valueOf();
  }
  const ofAll = {
    equals(other) { return asJson(this) === asJson(other); },
    isNull: () => false,
  };
  // Only the maps of variables and of S() get these, so that a script's own objects stay plain.
  const node = {};
  hide(node, {
    ...ofAll,
    prop(name, ...value) {
      if (value.length) {
        this[name] = asNode(value[0]);
        return this;
      }
      if (!has(this, name)) throw new Error(`there is no property '${name}'`);
      return this[name];
    },
    get(name) { return has(this, name) ? this[name] : null; },
    put(name, value) { this[name] = value; },
    hasProp(name) { return has(this, name); },
    containsKey(name) { return has(this, name); },
    deleteProp(name) { delete this[name]; return this; },
    fieldNames() { return Object.keys(this); },
    isEmpty() { return Object.keys(this).length === 0; },
    size() { return Object.keys(this).length; },
    toString() { return asJson(this); },
  });
  const asNode = (value) => {
    if (Array.isArray(value)) hide(value, { toString: node.toString }); // JSON, and not "1,2".
    else if (value?.constructor === Object) Object.setPrototypeOf(value, node);
    else return value;
    Object.values(value).forEach(asNode);
    return value;
  };
  hide(Array.prototype, {
    ...ofAll,
    size: node.size,
    isEmpty: node.isEmpty,
    elements: itself,
    add(item) { this.push(item); return true; },
    append(item) { this.push(item); return this; },
    contains(item) { return this.some((each) => asJson(each) === asJson(item)); },
    get(index) {
      if (!has(this, index)) throw new RangeError(`a list of ${this.length} has no item ${index}`);
      return this[index];
    },
  });
  const ofPlain = { ...ofAll, value: itself };
  hide(String.prototype, { ...ofPlain, stringValue: itself, isEmpty: node.isEmpty, contains: "".includes });
  hide(Number.prototype, { ...ofPlain, numberValue: itself });
  hide(Boolean.prototype, { ...ofPlain, boolValue: itself });

  const original = new Map();
  const written = [];
  for (const [name, value] of Object.entries(variables)) original.set(name, asJson(asNode(value)));
  const setter = (isLocal) => (name, value) => {
    variables[name] = value ?? null;
    original.delete(name);
    written.push([String(name), value, isLocal]);
  };
  const getVariable = (name) => (has(variables, name) ? variables[name] : null);
  const execution = {
    getVariable,
    getVariables: () => variables,
    hasVariable: (name) => has(variables, name),
    setVariable: setter(false),
    setVariableLocal: setter(true),
    getBusinessKey: () => request.businessKey,
    getProcessBusinessKey: () => request.businessKey,
    getProcessInstanceId: () => request.caseId,
    businessKey: request.businessKey,
    processBusinessKey: request.businessKey,
    processInstanceId: request.caseId,
  };
  // A listener's task is a map of its settings, and is saved like any that was changed in place.
  const { task } = variables;
  if (task?.eventName) {
    for (const name of Object.keys(task)) {
      const title = name[0].toUpperCase() + name.slice(1);
      hide(task, { [`get${title}`]: () => task[name], [`set${title}`]: (value) => void (task[name] = value ?? null) });
    }
    for (const kind of ["User", "Group"]) {
      const names = `candidate${kind}s`;
      const add = (given) => void (task[names] = task[names].concat(given));
      const drop = (given) => void (task[names] = task[names].filter((each) => each !== given));
      hide(task, { [`addCandidate${kind}`]: add, [`addCandidate${kind}s`]: add, [`deleteCandidate${kind}`]: drop });
    }
  }
  const quiet = () => {};
  const SystemDate = Date;
  Object.assign(globalThis, {
    S: (value) => asNode(typeof value === "string" ? parse(value) : value),
    print: quiet,
    console: { log: quiet, info: quiet, warn: quiet, error: quiet },
    Date: class extends SystemDate {
      constructor(...parts) { super(...(parts.length ? parts : [request.now])); }
      static now() { return request.now; }
    },
  });
  for (const [name, value] of Object.entries(variables)) Reflect.set(globalThis, name, value);
  Object.assign(globalThis, { execution, connector: execution });

  try {
    if (request.onlyParse) {
      new Function(request.code);
      return "{}";
    }
    const result = (0, eval)(request.code);
    // As in Camunda, a list or a map that was changed in place is saved.
    for (const [name, before] of original) {
      if (asJson(variables[name]) !== before) written.push([name, variables[name], false]);
    }
    return asJson({ result: request.givesResult ? (result ?? null) : null, written });
  } catch (error) {
    return stringify({ error: String(error) });
  }
});
