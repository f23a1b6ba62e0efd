import * as L from "leaflet";
import { useEffect, useRef } from "preact/hooks";
import { formatDistance, getStringField } from "../format";
import type { Place, Settings } from "../types";

/** The world outlines are too coarse above this zoom level. */
const maxWorldZoom = 8;

export const getOpenStatus = ({ open }: Place) => (open ? "open" : open === false ? "closed" : "hours_unknown");

/** Leaflet treats a string as markup, so user-supplied text is passed to it only inside elements. */
function createTextElement(tag: string, ...children: (string | Node)[]): HTMLElement {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function createPopupContent({ id, name, distance, hours }: Place): HTMLElement {
  const details = [formatDistance(distance ?? 0), hours].filter(Boolean).join(" · ");
  return createTextElement("div", createTextElement("strong", name ?? id), createTextElement("div", details));
}

function addBaseLayers(map: L.Map, { tile_url, tile_credit, outlines }: Settings, signal: AbortSignal) {
  if (tile_url) {
    L.tileLayer(tile_url, { maxZoom: 19, attribution: createTextElement("span", tile_credit ?? "").innerHTML }).addTo(map);
    return;
  }
  map.getContainer().classList.toggle("no-outlines", !outlines);
  map.createPane("base").style.zIndex = "200";
  const layerOptions = { pane: "base", interactive: false };
  const worldLayer = L.geoJSON(undefined, {
    ...layerOptions,
    style: { className: "land" },
    attribution: "Outlines: Natural Earth",
  });
  const localLayer = L.geoJSON(outlines, {
    ...layerOptions,
    attribution: outlines ? "Generated streets" : "For streets, start Throng with --tile-url",
    style: (feature) => ({ className: getStringField(feature?.properties, "kind") }),
    onEachFeature({ properties }, layer) {
      const name = getStringField(properties, "name");
      if (name)
        layer.bindTooltip(createTextElement("span", name), {
          permanent: true,
          direction: "center",
          className: "area-name",
          pane: "shadowPane",
        });
    },
  });
  map.on("zoomend", () => {
    const isWorldScale = map.getZoom() <= maxWorldZoom;
    map.removeLayer(isWorldScale ? localLayer : worldLayer).addLayer(isWorldScale ? worldLayer : localLayer);
    map.getContainer().dataset.scale = isWorldScale ? "world" : map.getZoom() < 14.5 ? "city" : "street";
  });
  fetch("console/world.json", { signal })
    .then(async (response) => worldLayer.addData(await response.json()))
    .catch(() => {}); // the results are still drawn without it
}

interface Props {
  settings: Settings;
  lat: number;
  lon: number;
  radius?: number;
  places?: Place[];
  selected?: string;
  onSelect: (id: string) => void;
  onMove: (lat: number, lon: number) => void;
}

export function PlaceMap({ settings, lat, lon, radius, places, selected, onSelect, onMove }: Props) {
  const container = useRef<HTMLDivElement>(null);
  const map = useRef<L.Map>(null);
  const markers = useRef(new Map<string, L.CircleMarker>());
  const moveCenter = (point?: L.LatLng) => point && onMove(Math.min(Math.max(point.lat, -90), 90), point.wrap().lng);
  // A place across the 180th meridian is drawn on the center's side of it.
  const toLatLng = (place: Place) => L.latLng(place.lat, place.lon + 360 * Math.round((lon - place.lon) / 360));

  useEffect(() => {
    if (!container.current) return;
    // Leaflet's zoom animation throws if the map is removed during it.
    const newMap = L.map(container.current, {
      zoomSnap: 0.25,
      minZoom: 1,
      maxZoom: 19,
      zoomAnimation: false,
      trackResize: false,
    });
    const controller = new AbortController();
    newMap.attributionControl.setPrefix("Leaflet");
    L.control.scale({ imperial: false }).addTo(newMap);
    addBaseLayers(newMap, settings, controller.signal);
    newMap.on("click", ({ latlng }) => moveCenter(latlng)).setView([lat, lon], 2);
    map.current = newMap;
    const resizeObserver = new ResizeObserver(() => newMap.invalidateSize());
    resizeObserver.observe(container.current);
    return () => {
      resizeObserver.disconnect();
      controller.abort();
      map.current = null;
      newMap.remove();
    };
  }, [settings]);

  useEffect(() => {
    if (!map.current || !places) return;
    const center = L.latLng(lat, lon);
    const layers = L.layerGroup().addTo(map.current);
    if (radius) L.circle(center, { radius, className: "search-radius", interactive: false }).addTo(layers);
    markers.current.clear();
    for (const place of places.toReversed()) {
      const marker = L.circleMarker(toLatLng(place), {
        radius: 7,
        className: `marker ${getOpenStatus(place)}`,
        bubblingMouseEvents: false,
      })
        .bindPopup(() => createPopupContent(place), { closeButton: false })
        .on("click", () => onSelect(place.id));
      markers.current.set(place.id, marker.addTo(layers));
    }
    L.circleMarker(center, { radius: 6, className: "search-center", interactive: false }).addTo(layers);
    const bounds = radius ? center.toBounds(2 * radius) : L.latLngBounds([center, ...places.map(toLatLng)]);
    if (radius || places.length > 0) map.current.fitBounds(bounds, { padding: [28, 28], maxZoom: 18, animate: false });
    return () => void layers.remove();
  }, [places]);

  useEffect(() => void markers.current.get(selected ?? "")?.openPopup(), [selected]);

  return (
    <div class="map-frame">
      <section ref={container} class="map" aria-label="Map of the results. Arrow keys pan; plus and minus zoom." />
      <button type="button" class="small" onClick={() => moveCenter(map.current?.getCenter())}>
        Search from the map's center
      </button>
    </div>
  );
}
