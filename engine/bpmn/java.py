"""What Camunda 7 runs in its JVM becomes a job: delegates, beans, Groovy and connectors."""

import re
from contextlib import suppress

from amends.engine.bpmn import data
from amends.engine.bpmn.nodes import Node
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.compiled import literal
from amends.engine.expressions.javascript import compiler as javascript
from amends.engine.expressions.juel.compiler import bean_call
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.jobs import JobTask

_BEAN = re.compile(r"[\w.]+")
_EXECUTION_AS_ARGUMENT = re.compile(r"[(,]\s*execution\s*[,)]")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_CONTEXT = re.compile(r"""[$#]\{[^}]*?(?<![\w.'"])(authenticatedUserId|externalTask)\b""")


def is_needed_for(language: str | None, code: str) -> bool:
    language = (language or "").lower()
    return language == "groovy" or (language in javascript.NAMES and bool(javascript.java_in(code)))


def bean_of(node: Node, delegate: str) -> str:
    name = delegate.removeprefix("${").removeprefix("#{").removesuffix("}")
    if not _BEAN.fullmatch(name.strip()) and re.search(r"[(\[?+]", name):
        node.refuse(
            f"The delegate {delegate:.80} is computed, and a topic cannot be told from it.",
            "Name one bean, or make it an external task whose topic is an expression.",
        )
    return name


def calls_a_bean(text: str) -> bool:
    with suppress(ExpressionError):  # It is refused where it is read as an expression.
        return bean_call(text) is not None
    return False


def hands_over_execution(text: str) -> bool:
    """Only a Java method can take it."""
    return bool(_EXECUTION_AS_ARGUMENT.search(_QUOTED.sub("''", text)))


def as_bean_call(job: JobTask, node: Node, text: str) -> None:
    topic, arguments = bean_call(text) or ("", [])
    if arguments:
        job.input_parameters = [*job.input_parameters, ("arguments", data.ListOf(arguments))]
    needs_a_worker(job, node, topic, f"The call {text:.80}")


def as_script(job: JobTask, node: Node, topic: str, language: str, code: str) -> None:
    job.headers = {**job.headers, "scriptFormat": language.lower(), "script": code}
    needs_a_worker(job, node, topic, "The script")


def as_connector(job: JobTask, node: Node, connector: Node) -> None:
    """Its output mappings read what the worker answers, such as `response` and `statusCode`."""
    holders = connector.children("inputOutput")
    job.input_parameters = data.parameters(holders, "inputParameter")
    job.output_parameters = data.parameters(holders, "outputParameter")
    job.keeps_results = True
    needs_a_worker(job, node, connector.child_text("connectorId") or "", "The connector")


def needs_a_worker(job: JobTask, node: Node, topic: str, what: str) -> None:
    job.topic = literal(node.parse(lambda text: checked_name("It", text), topic, "The topic") or "")
    node.warn(
        f"{what} needs Java, so it is a job on the topic '{topic}'.", "Write a worker for it."
    )


def refuse_engine_names(process: Node) -> None:
    """They would pass for variables, and stop each case at an incident."""
    for node in [process, *process.descendants()]:
        stated = [text for name, text in node.xml.items() if name != "name"]
        texts = [] if node.tag in ("documentation", "text") else [node.text, *stated]
        for found in filter(None, (_CONTEXT.search(str(text)) for text in texts if "{" in text)):
            node.refuse(
                f"There is no {found[1]} in Amends.",
                "Use a variable. camunda:initiator on the start event gives who started the case.",
            )
