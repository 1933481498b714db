"""What running services show at /metrics, as a surface."""

from prometheus_client.parser import text_string_to_metric_families


async def scrape(rig, url):
    """One service's metric families."""
    reply = await rig.api.get(f"{url}/metrics")
    return list(text_string_to_metric_families(reply.raise_for_status().text))


async def metrics(rig, urls):
    """Each service's metrics, with their types and labels. Labels show only once there is a sample."""
    return {
        f"{service} {family.name}": {
            f"type:{family.type}",
            *(label for sample in family.samples for label in sample.labels),
        }
        for service, url in urls.items()
        for family in await scrape(rig, url)
        if not family.name.endswith("_created")
    }
