"""The vendors' extension namespaces, and which of their extensions do not change a run."""

BPMN = "http://www.omg.org/spec/BPMN/20100524/MODEL"

CAMUNDA = "camunda"
SPIFF = "spiffworkflow"
ZEEBE = "zeebe"
ARENA_TEMPLATE = "Definitions_96f6665"
"""SpiffArena gives this id to each new file. One that uses no extension has no other mark."""
PLATFORM = "{http://camunda.org/schema/modeler/1.0}executionPlatform"

DIALECTS = {
    "http://camunda.org/schema/1.0/bpmn": CAMUNDA,
    "http://operaton.org/schema/1.0/bpmn": CAMUNDA,
    "http://flowable.org/bpmn": CAMUNDA,
    "http://activiti.org/bpmn": CAMUNDA,
    "http://spiffworkflow.org/bpmn/schema/1.0/core": SPIFF,
    "http://camunda.org/schema/zeebe/1.0": ZEEBE,
}
"""Extensions of any other namespace belong to a drawing tool, and are ignored."""

HARMLESS = {
    CAMUNDA: {
        # A case is saved at every wait, and its branches never run in two threads.
        "async",
        "asyncAfter",
        "asyncBefore",
        "asyncLeave",
        "asyncLeaveExclusive",
        "exclusive",
        "failedJobRetryTimeCycle",
        "jobPriority",
        "taskPriority",  # Only jobs read it.
        # Bookkeeping of modelers and of other engines' pages.
        "candidateStarterGroups",
        "candidateStarterUsers",
        "category",
        "diagramRelationId",
        "formFieldValidation",
        "historyLevel",
        "historyTimeToLive",
        "isStartableInTasklist",
        "modelerTemplate",
        "modelerTemplateVersion",
        "potentialStarter",
        "properties",
        "static-form-key",
        "task-candidates-type",
        "versionTag",
        # Flowable's modeler sets both on every error event. They only qualify errorVariableName.
        "errorVariableLocalScope",
        "errorVariableTransient",
    },
    SPIFF: {
        *("instructionsForEndUser", "guestConfirmation"),  # Only a task shows instructions.
        *("properties", "unitTests", "taskMetadataValues", "category"),
        *("isMatchingCorrelation", "isOutputSynced", "jsonSchemaId"),  # For the editor alone.
    },
    ZEEBE: {
        "modelerTemplate",
        "modelerTemplateVersion",
        "modelerTemplateIcon",
        "versionTag",
        "userTaskForm",  # Only the tasks that name it read it.
        "properties",
    },
}

_NOT_FOR_PEOPLE = ("serviceTask", "sendTask", "scriptTask", "businessRuleTask", "callActivity")
_NOT_IMPLEMENTED = ("userTask", "scriptTask", "receiveTask", "callActivity")
IGNORED_ON = {
    **dict.fromkeys(("assignee", "candidateUsers", "candidateGroups"), _NOT_FOR_PEOPLE),
    **dict.fromkeys(("class", "delegateExpression"), _NOT_IMPLEMENTED),
}
"""Old modelers leave these on an activity whose type was changed. Camunda 7 never reads them."""

WHY_REFUSED = {
    "connector": "Put it on a service task.",
    "processModelToStartOnTaskAvailable": "Start it by a message, or follow the event feed.",
    "taskListener": "Put it on a user task.",
    "caseRef": "Amends does not run CMMN.",
}
