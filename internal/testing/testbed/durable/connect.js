const { Metadata } = require("@grpc/grpc-js");

const { BATCHHUB_HUB_ENDPOINT, BATCHHUB_HUB_NAME, BATCHHUB_HUB_KEY } = process.env;
// Without an address the SDK would pick one of its own.
if (!BATCHHUB_HUB_ENDPOINT?.startsWith("127.0.0.1:")) throw new Error("BATCHHUB_HUB_ENDPOINT must be an address on loopback");

const quiet = { error() {}, warn() {}, info() {}, debug() {} };

// connection gives the options of a client or a worker.
exports.connection = ({ name = BATCHHUB_HUB_NAME, key = BATCHHUB_HUB_KEY, options, ...more } = {}) => ({
  hostAddress: BATCHHUB_HUB_ENDPOINT,
  options: { "grpc.enable_http_proxy": 0, ...options },
  logger: quiet,
  metadataGenerator: async () => {
    const metadata = new Metadata({ waitForReady: true });
    metadata.set("taskhub", name);
    if (key) metadata.set("authorization", `Bearer ${key}`);
    return metadata;
  },
  ...more,
});

// inParallel calls task(0) to task(count - 1), with so many at a time.
exports.inParallel = async (count, atOnce, task) => {
  let next = 0;
  await Promise.all(Array.from({ length: atOnce }, async () => {
    while (next < count) await task(next++);
  }));
};
