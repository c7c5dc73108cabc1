"""`amends serve --processes 2` against one process, with light handlers and with heavy ones."""
