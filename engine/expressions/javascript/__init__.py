"""JavaScript as Camunda 7's models use it. It runs in QuickJS, in a process of its own."""
