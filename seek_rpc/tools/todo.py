"""The model's to-do list, which the clients show."""

from attrs import frozen

from seek_rpc.core.items import Todo, TodoList
from seek_rpc.core.tool import Action, Done, Run, Tool


@frozen
class Todos:
    items: tuple[Todo, ...]


class UpdateTodos(Tool[Todos]):
    name = "todo"
    description = "Replace the to-do list that the user sees. For work of many steps."
    arguments = Todos

    async def prepare(self, arguments: Todos) -> Action:
        done = sum(todo.status == "completed" for todo in arguments.items)

        async def run(_: Run) -> Done:
            return Done(f"{done} of {len(arguments.items)} done.")

        return Action("Update the to-do list", run, TodoList(items=arguments.items))
