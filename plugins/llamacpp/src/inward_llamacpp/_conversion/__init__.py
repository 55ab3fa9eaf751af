"""Turns a safetensors model into a GGUF file, without torch. Only `_writing` imports numpy."""
