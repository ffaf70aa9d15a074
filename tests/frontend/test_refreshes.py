import asyncio

from frontend import refreshes


def test_refreshes_take_turns_and_hold_up_no_other_request():
    async def arrivals():
        inside, may_leave = [], asyncio.Event()

        async def application(scope, receive, send):
            inside.append(scope["path"])
            await may_leave.wait()

        serve = refreshes.queued(application)
        asked = [
            *(("refresh", b"live", []) for _ in range(5)),
            ("page", b"", []),
            ("slow", b"live", [(b"content-length", b"9")]),
        ]
        scopes = [{"path": path, "query_string": query, "headers": headers} for path, query, headers in asked]
        served = asyncio.gather(*(serve(scope, None, None) for scope in scopes))
        await asyncio.sleep(0)
        at_first = inside.copy()
        may_leave.set()
        await served
        return at_first, len(inside)

    assert asyncio.run(arrivals()) == (["refresh"] * refreshes.AT_ONCE + ["page", "slow"], 7)


def test_readers_that_have_stalled_keep_no_turn():
    async def answered():
        messages = []

        async def stall(message):
            messages.append(message)
            await asyncio.Event().wait()

        serve = refreshes.queued(lambda scope, receive, send: send("drawn"))
        serving = [asyncio.create_task(serve({"query_string": b"live", "headers": []}, None, stall)) for _ in range(5)]
        await asyncio.sleep(0)
        return len(messages) == len(serving)

    assert asyncio.run(answered())
