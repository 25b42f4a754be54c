/* Prints the rows of src/probe/python/layout.def as one CPython's own headers define them. */
#define Py_BUILD_CORE
#include <Python.h>

#include <frameobject.h>
#include <stddef.h>
#include <stdio.h>

#include <internal/pycore_pystate.h>
#define MINOR PY_MINOR_VERSION
#if MINOR >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if MINOR >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if MINOR >= 14
#include <internal/pycore_interpframe.h>
#include <internal/pycore_stackref.h>
#endif

#define ROW(name, value) printf("%s %ld\n", #name, (long)(value))
#define AT(name, type, field) ROW(name, offsetof(type, field))

static int lowest_bit(const void *bytes) {
    unsigned bits;
    memcpy(&bits, bytes, sizeof bits);
    return __builtin_ctz(bits);
}

static void print_threads(void) {
#if MINOR >= 9
    AT(runtime_finalizing, _PyRuntimeState, _finalizing);
#else
    AT(runtime_finalizing, _PyRuntimeState, finalizing);
#endif
    AT(runtime_interpreters, _PyRuntimeState, interpreters.head);
#if MINOR <= 11
    AT(runtime_gil_holder, _PyRuntimeState, ceval.gil.last_holder);
    AT(runtime_gil_locked, _PyRuntimeState, ceval.gil.locked);
#endif
    AT(interpreter_next, PyInterpreterState, next);
#if MINOR >= 11
    AT(interpreter_threads, PyInterpreterState, threads.head);
#else
    AT(interpreter_threads, PyInterpreterState, tstate_head);
#endif
#if MINOR >= 13
    AT(interpreter_modules, PyInterpreterState, imports.modules);
#endif
    AT(thread_next, PyThreadState, next);
    AT(thread_interpreter, PyThreadState, interp);
#if MINOR >= 13
    AT(thread_frame, PyThreadState, current_frame);
#elif MINOR >= 11
    AT(thread_frame, PyThreadState, cframe);
    AT(cframe_frame, _PyCFrame, current_frame);
#else
    AT(thread_frame, PyThreadState, frame);
#endif
    AT(thread_ident, PyThreadState, thread_id);
#if MINOR >= 11
    AT(thread_tid, PyThreadState, native_thread_id);
#endif
#if MINOR >= 12
    PyThreadState thread = {._status.active = 1};
    AT(thread_status, PyThreadState, _status);
    ROW(thread_active_bit, lowest_bit(&thread._status));
#endif
}

static void print_frames(void) {
#if MINOR >= 11
    AT(frame_caller, _PyInterpreterFrame, previous);
#if MINOR >= 13
    AT(frame_code, _PyInterpreterFrame, f_executable);
    AT(frame_position, _PyInterpreterFrame, instr_ptr);
#else
    AT(frame_code, _PyInterpreterFrame, f_code);
    AT(frame_position, _PyInterpreterFrame, prev_instr);
#endif
    AT(frame_owner, _PyInterpreterFrame, owner);
    AT(frame_globals, _PyInterpreterFrame, f_globals);
    AT(frame_names, _PyInterpreterFrame, f_locals);
    AT(frame_slots, _PyInterpreterFrame, localsplus);
    AT(frame_object_frame, PyFrameObject, f_frame);
    AT(generator_frame, PyGenObject, gi_iframe);
    AT(generator_state, PyGenObject, gi_frame_state);
    ROW(generator_finished, FRAME_EXECUTING + 1);
#else
    AT(frame_caller, PyFrameObject, f_back);
    AT(frame_code, PyFrameObject, f_code);
    AT(frame_position, PyFrameObject, f_lasti);
    AT(frame_globals, PyFrameObject, f_globals);
    AT(frame_names, PyFrameObject, f_locals);
    AT(frame_slots, PyFrameObject, f_localsplus);
    AT(generator_frame, PyGenObject, gi_frame);
#endif
#if MINOR >= 14
    ROW(reference_tags, Py_INT_TAG);
#ifdef Py_GIL_DISABLED
    AT(frame_copy_index, _PyInterpreterFrame, tlbc_index);
    AT(code_copies, PyCodeObject, co_tlbc);
#endif
#endif
    AT(exception_traceback, PyBaseExceptionObject, traceback);
    AT(traceback_next, PyTracebackObject, tb_next);
    AT(traceback_frame, PyTracebackObject, tb_frame);
    AT(traceback_position, PyTracebackObject, tb_lasti);
}

static void print_code(void) {
    AT(code_file, PyCodeObject, co_filename);
    AT(code_name, PyCodeObject, co_name);
    AT(code_first_line, PyCodeObject, co_firstlineno);
#if MINOR >= 10
    AT(code_lines, PyCodeObject, co_linetable);
#else
    AT(code_lines, PyCodeObject, co_lnotab);
#endif
    AT(code_flags, PyCodeObject, co_flags);
    AT(code_stack_size, PyCodeObject, co_stacksize);
    AT(code_names, PyCodeObject, co_names);
#if MINOR >= 11
    AT(code_bytecode, PyCodeObject, co_code_adaptive);
    AT(code_slot_names, PyCodeObject, co_localsplusnames);
    AT(code_slot_kinds, PyCodeObject, co_localspluskinds);
    AT(code_handlers, PyCodeObject, co_exceptiontable);
#else
    AT(code_bytecode, PyCodeObject, co_code);
    AT(code_slot_names, PyCodeObject, co_varnames);
    AT(code_cell_names, PyCodeObject, co_cellvars);
    AT(code_free_names, PyCodeObject, co_freevars);
#endif
#if MINOR >= 12
    AT(code_version, PyCodeObject, co_version);
#endif
}

static void print_objects(void) {
    ROW(object_header, sizeof(PyObject));
    AT(object_type, PyObject, ob_type);
    AT(object_length, PyVarObject, ob_size);
    AT(type_name, PyTypeObject, tp_name);
    AT(type_size, PyTypeObject, tp_basicsize);
    AT(type_item_size, PyTypeObject, tp_itemsize);
    AT(type_flags, PyTypeObject, tp_flags);
    AT(type_next, PyTypeObject, tp_iternext);
    AT(type_members, PyTypeObject, tp_members);
    AT(type_base, PyTypeObject, tp_base);
    AT(type_dict, PyTypeObject, tp_dict);
    AT(type_mro, PyTypeObject, tp_mro);
    AT(type_dict_offset, PyTypeObject, tp_dictoffset);
    AT(type_version, PyTypeObject, tp_version_tag);
#if MINOR >= 11
    AT(type_shared_keys, PyHeapTypeObject, ht_cached_keys);
#endif
#if MINOR == 12
    ROW(managed_dict_before, 3 * sizeof(void *));
#elif MINOR >= 11
    ROW(managed_dict_before, -MANAGED_DICT_OFFSET);
#endif
#if MINOR >= 12
    AT(int_digits, PyLongObject, long_value.ob_digit);
#else
    AT(int_digits, PyLongObject, ob_digit);
#endif
    AT(tuple_items, PyTupleObject, ob_item);
    AT(list_items, PyListObject, ob_item);
    AT(bytes_data, PyBytesObject, ob_sval);
    PyASCIIObject text = {.state.kind = 1};
    AT(str_hash, PyASCIIObject, hash);
    AT(str_state, PyASCIIObject, state);
    ROW(str_kind_bit, lowest_bit(&text.state));
    ROW(str_ascii_data, sizeof(PyASCIIObject));
    ROW(str_data, sizeof(PyCompactUnicodeObject));
    AT(dict_keys, PyDictObject, ma_keys);
    AT(dict_values, PyDictObject, ma_values);
#if MINOR >= 11
    AT(keys_size, PyDictKeysObject, dk_log2_size);
    AT(keys_kind, PyDictKeysObject, dk_kind);
    AT(keys_count, PyDictKeysObject, dk_nentries);
    AT(keys_indexes, PyDictKeysObject, dk_indices);
    AT(values_items, PyDictValues, values);
#endif
#if MINOR >= 13
    AT(values_valid, PyDictValues, valid);
#endif
}

/* Where _Py_DebugOffsets publishes a row. */
static void print_published(void) {
#if MINOR >= 13
#define PUBLISHED(name, field) ROW(published.name, offsetof(_Py_DebugOffsets, field))
    PUBLISHED(runtime_finalizing, runtime_state.finalizing);
    PUBLISHED(runtime_interpreters, runtime_state.interpreters_head);
    PUBLISHED(interpreter_next, interpreter_state.next);
    PUBLISHED(interpreter_threads, interpreter_state.threads_head);
    PUBLISHED(interpreter_modules, interpreter_state.imports_modules);
    PUBLISHED(thread_next, thread_state.next);
    PUBLISHED(thread_interpreter, thread_state.interp);
    PUBLISHED(thread_frame, thread_state.current_frame);
    PUBLISHED(thread_ident, thread_state.thread_id);
    PUBLISHED(thread_tid, thread_state.native_thread_id);
    PUBLISHED(thread_status, thread_state.status);
    PUBLISHED(frame_caller, interpreter_frame.previous);
    PUBLISHED(frame_code, interpreter_frame.executable);
    PUBLISHED(frame_position, interpreter_frame.instr_ptr);
    PUBLISHED(frame_slots, interpreter_frame.localsplus);
    PUBLISHED(frame_owner, interpreter_frame.owner);
    PUBLISHED(code_file, code_object.filename);
    PUBLISHED(code_name, code_object.name);
    PUBLISHED(code_lines, code_object.linetable);
    PUBLISHED(code_first_line, code_object.firstlineno);
    PUBLISHED(code_slot_names, code_object.localsplusnames);
    PUBLISHED(code_slot_kinds, code_object.localspluskinds);
    PUBLISHED(code_bytecode, code_object.co_code_adaptive);
    PUBLISHED(type_name, type_object.tp_name);
    PUBLISHED(type_flags, type_object.tp_flags);
    PUBLISHED(tuple_items, tuple_object.ob_item);
    PUBLISHED(list_items, list_object.ob_item);
    PUBLISHED(dict_keys, dict_object.ma_keys);
    PUBLISHED(dict_values, dict_object.ma_values);
    PUBLISHED(int_digits, long_object.ob_digit);
    PUBLISHED(bytes_data, bytes_object.ob_sval);
    PUBLISHED(str_state, unicode_object.state);
    PUBLISHED(str_ascii_data, unicode_object.asciiobject_size);
#endif
#if MINOR >= 14
    PUBLISHED(frame_copy_index, interpreter_frame.tlbc_index);
    PUBLISHED(code_copies, code_object.co_tlbc);
    PUBLISHED(generator_frame, gen_object.gi_iframe);
    PUBLISHED(generator_state, gen_object.gi_frame_state);
#endif
}

int main(void) {
    print_threads();
    print_frames();
    print_code();
    print_objects();
    print_published();
    return 0;
}
