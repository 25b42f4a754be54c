"""A model server that no client calls.

Launch: python $JOB
Cue: listening
State: idle
"""

import asyncio

import toy


async def answer(reader, writer):
    await reader.readline()
    writer.write(f"{toy.compute()}\n".encode())
    writer.close()


async def serve():
    async with await asyncio.start_server(answer, "127.0.0.1", 8000):
        print("listening")
        await asyncio.sleep(toy.PAUSE)


asyncio.run(serve())
