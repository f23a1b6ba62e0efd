// Writes dist from src and the locked packages. The same inputs give the same bytes.
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { feature } from "topojson-client";

const readText = (path) => readFileSync(path, "utf8");

rmSync("dist", { recursive: true, force: true });
cpSync("src/static", "dist", { recursive: true });

await build({
  entryPoints: [
    { in: "src/main.tsx", out: "console" },
    { in: "src/styles/index.css", out: "console" },
  ],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome123", "firefox120", "safari17.5"],
  assetNames: "[name]",
  loader: { ".woff2": "file", ".png": "empty" }, // the console uses none of Leaflet's images
  banner: { js: "/*! Third-party licenses: licences.txt */" },
  legalComments: "none",
});

// Leaflet draws a ring that crosses 180° across the whole map, so its longitudes are made continuous.
function unwrapLongitudes(ring) {
  let previous = ring[0][0];
  const points = ring.map(([lon, lat]) => {
    previous = lon + 360 * Math.round((previous - lon) / 360);
    return [Number(previous.toFixed(2)), Number(lat.toFixed(2))];
  });
  const [first, last] = [points[0][0], points.at(-1)[0]];
  return first === last ? points : [...points, [last, -90], [first, -90], points[0]]; // Antarctica circles the pole
}
const atlas = JSON.parse(readText("node_modules/world-atlas/countries-110m.json"));
const coordinates = feature(atlas, atlas.objects.countries)
  .features.flatMap(({ geometry }) => (geometry.type === "Polygon" ? [geometry.coordinates] : geometry.coordinates))
  .map((rings) => rings.map(unwrapLongitudes));
writeFileSync("dist/world.json", JSON.stringify({ type: "MultiPolygon", coordinates }));

const notices = Object.entries(JSON.parse(readText("package.json")).dependencies).map(
  ([name, version]) => `${name} ${version}\n\n${readText(`node_modules/${name}/LICENSE`).replaceAll("\r", "").trim()}\n`,
);
const credit = "The map's outlines are from Natural Earth (naturalearthdata.com, public domain), as packaged by world-atlas.\n";
writeFileSync("dist/licences.txt", [credit, ...notices].join(`\n${"-".repeat(78)}\n\n`));
