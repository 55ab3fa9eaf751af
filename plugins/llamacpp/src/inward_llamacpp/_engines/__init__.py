"""`inward engines`: the builds of llama.cpp that run here, their speed, and making a new one."""
