"""The supervisor: a small program that starts one command, watches it, and outlives it.

It runs in a fresh interpreter for every command, in a container on the image's own Python (3.9 or
newer). So it imports nothing from the rest of Pawl, and avoids the standard modules that are slow to
load: typing, dataclasses, enum, json, pathlib, signal, socket and subprocess would slow every command.
"""
