import { createInterface } from "node:readline";
import { slug } from "@slugs/slug";

for await (const line of createInterface({ input: process.stdin })) console.log(slug(line));
