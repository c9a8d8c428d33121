<?xml version="1.0" encoding="utf-8"?>
<!-- {{ mark }} -->
<{{ tags[0] }} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for entry in paths %}
<{{ tags[1] }}><loc>{{ url }}{{ entry | urlencode }}</loc></{{ tags[1] }}>
{% endfor %}
</{{ tags[0] }}>
