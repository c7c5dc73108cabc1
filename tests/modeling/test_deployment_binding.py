from amends.engine.testing.kit import Kit
from tests.support import diagrams as d


def calling(key, called):
    return d.model(d.line(d.call("call", called, calledElementBinding="deployment")), key=key)


def callee(topic):
    return d.model(d.line(d.job(topic)), key="q")


def test_a_call_gets_the_version_that_came_with_its_caller():
    callers = calling("outer", "p"), calling("p", "q")
    with Kit(*callers, callee("first")) as kit:
        kit.deploy(callee("second"))
        kit.start("outer")
        assert kit.take("first")

        numbers = [each.number for each in kit.deploy(*callers, callee("second")).processes]
        assert numbers == [2, 2, 2]
        kit.start("outer")
        assert kit.take("second")
        assert not any(each.is_new for each in kit.deploy(*callers, callee("second")).processes)


def test_an_expression_chooses_among_all_that_came_with_it():
    with Kit(calling("p", "${which}"), callee("first")) as kit:
        kit.deploy(callee("second"))
        kit.start("p", None, {"which": "q"})
        assert kit.take("first")
