"""Every feature, through the interfaces that users call, at its usual size and at ten times that.

Run as `python -m benchmarks.features [AREA]...`. Each area is a module with a function
`measure(site, times)`, which gets a new installation and checks all that it times.
"""
