"""An agent loop that opens a run, offers its model the status tool, and reports each call.

It talks to any server with OpenAI's API, as OPENAI_BASE_URL and OPENAI_API_KEY name it:

    python examples/agent.py MODEL WINDOW "How much of your context window is left?"
"""

import json
import sys
from typing import Any

from openai import OpenAI

import inward
from inward.runs import Run
from inward.status import Situation, call_tool, tool_definition

model, window, task = sys.argv[1:]
kernel, client = inward.Kernel.load(), OpenAI()
tools: list[Any] = [tool_definition("openai")]
messages: list[Any] = [{"role": "user", "content": task}]

with Run(kernel, "agent", situation=Situation(ctx_limit=int(window)), sample_seconds=1) as run:
    for _turn in range(8):
        response = client.chat.completions.create(
            model=model, messages=messages, tools=tools, max_completion_tokens=512
        )
        run.observe(response)
        reply = response.choices[0].message
        if not (calls := [call for call in reply.tool_calls or () if call.type == "function"]):
            print(reply.content)
            break
        messages.append(reply)
        for call in calls:
            name, arguments = call.function.name, call.function.arguments
            try:
                result = call_tool(name, arguments, lambda: run.status(now=kernel.now()))
            except inward.InwardError as error:  # the model can read it, and try again
                result = error.as_data()
            # As a tool's result, never in the system prompt: there it would defeat prefix caching.
            messages.append(
                {"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)}
            )

print(f"inward runs show {run.id}", file=sys.stderr)
