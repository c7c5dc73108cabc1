// Does every job of the saga with Camunda's own client, and prints what it is given.
import { BasicAuthInterceptor, Client, Variables } from "camunda-external-task-client-js";

const client = new Client({
  baseUrl: process.argv[2],
  interceptors: new BasicAuthInterceptor({ username: "js", password: process.env.AMENDS_TOKEN }),
  asyncResponseTimeout: 20000,
  interval: 0,
});
const steps = {
  a: (task, service) =>
    service.complete(
      task,
      new Variables().setAll({ when: new Date(86400000), order: { n: [1] }, big: 2 ** 40, price: 0.1 }),
    ),
  b: (task, service) =>
    task.retries === null
      ? service.handleFailure(task, { errorMessage: "Busy", retries: 1, retryTimeout: 0 })
      : service.complete(task),
  c: async (task, service) => {
    await service.extendLock(task, 600000);
    const { lockExpirationTime } = await client.engineService.get(`/external-task/${task.id}`);
    const extended = new Date(lockExpirationTime) - new Date(task.lockExpirationTime);
    await service.complete(task, new Variables().set("extendedBy", extended));
  },
  d: (task, service) => service.handleBpmnError(task, "REFUSED", "No"),
  undo_c: (task, service) => service.complete(task),
  undo_b: (task, service) => service.complete(task),
  undo_a: async (task, service) => {
    await service.complete(task);
    const { when, order, big, price } = task.variables.getAll();
    console.log(JSON.stringify([when.getTime(), order, big, price]));
    process.exit(0);
  },
};
for (const [topic, step] of Object.entries(steps)) {
  client.subscribe(topic, ({ task, taskService }) => step(task, taskService));
}
for (const event of ["poll:error", "handler:error"]) {
  client.on(event, (error) => {
    console.error(error);
    process.exit(1);
  });
}
