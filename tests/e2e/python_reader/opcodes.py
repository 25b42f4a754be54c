"""Prints this interpreter's opcodes in the notation of src/probe/python/layout.c."""

import dis
import opcode

numbers = getattr(dis, "_all_opmap", dis.opmap)
generic = {
    special: name
    for name, family in getattr(opcode, "_specializations", {}).items()
    for special in family
}
caches = getattr(opcode, "_inline_cache_entries", {})
if isinstance(caches, list):
    caches = dict(zip(opcode.opname, caches))
letters = {
    "FOR_ITER": "F",
    "LOAD_GLOBAL": "G",
    "LOAD_NAME": "N",
    "STORE_NAME": "N",
    "STORE_GLOBAL": "N",
    "EXTENDED_ARG": "X",
    "LINE": "?",
    "INSTRUCTION": "?",
    "ENTER_EXECUTOR": "?",
}
table = ["."] * 256
for name, number in numbers.items():
    name = generic.get(name, name).replace("INSTRUMENTED_", "")
    if number < 256:
        table[number] = letters.get(name, ".123456789a"[caches.get(name, 0)])
print("opcodes", "".join(table))
print("for_iter_caches", caches.get("FOR_ITER", 0))
print("load_global_caches", caches.get("LOAD_GLOBAL", 0))
