"""The real server in a process of its own, under the SDK's client and one in JavaScript."""

import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from testbed.chat import KEY, Chat

from ..support import run_json

SERVER = [sys.executable, "-m", "magic_hermes.cli", "mcp"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MAGIC_HERMES_BACKEND", "embedded")


def wire(value):
    """The SDK's two major versions spell their attributes differently."""
    return value.model_dump(by_alias=True)


def with_client(work):
    async def connected():
        server = StdioServerParameters(command=SERVER[0], args=SERVER[1:], env=dict(os.environ))
        async with stdio_client(server, sys.__stderr__) as pipes, ClientSession(*pipes) as client:
            await client.initialize()

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return ("error: " if wire(result)["isError"] else "") + result.content[0].text

            return await work(client, call)

    return asyncio.run(connected())


def test_another_agent_shares_this_folders_history_and_memory_and_no_one_elses():
    chat = Chat()
    chat.say(f"The walrus deploy uses {KEY}.")
    Chat("private", user="telegram:7").say("My walrus is called Canary.")

    async def work(client, call):
        tools = (await client.list_tools()).tools
        assert [t.name for t in tools if not wire(t.annotations)["readOnlyHint"]] == ["ctx_memory"]
        found = await call("ctx_search", query="walrus")
        assert "The walrus deploy uses [redacted]." in found and "Canary" not in found
        ref = re.search(r"ref=(\w+)", found)[1]
        assert await call("ctx_expand", ref=ref) == "The walrus deploy uses [redacted]."
        assert (await call("ctx_expand", ref="m000000000000")).startswith("error: 'm000")
        for shown in (
            await call("ctx_recap"),
            await call("ctx_recap", about="walrus"),
            await call("ctx_handoff"),
        ):
            assert f"The walrus deploy uses [redacted]. [{ref}]" in shown and "Canary" not in shown
        assert "no session 'private'" in await call("ctx_handoff", session="private")
        await call("ctx_memory", action="write", content="Ship on Fridays.", category="naming")
        chat.remember("Port 5433.")
        assert "Port 5433." in await call("ctx_memory", action="list")

    with_client(work)
    assert "Ship on Fridays." in Chat("next").say("Hello.").system
    assert run_json("memories", "--history", "1")[0]["author"] == "agent mcp"


def test_a_client_that_is_not_python_is_served_and_a_look_writes_nothing(node, home):
    done = subprocess.run(
        [node, Path(__file__).with_name("client.mjs"), *SERVER], capture_output=True, check=True
    )
    assert json.loads(done.stdout)["content"][0]["text"].startswith("Nothing matches")
    assert not (home / ".hermes").exists()
