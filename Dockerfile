# Serves a model, and cannot train one. See docs/deploying.md.
FROM python:3.15-slim

# The kernels are compiled below, for any processor of this family and not only for the one that builds the image.
ENV PATH=/opt/lightcf/bin:$PATH LIGHTCF_PORTABLE=1
COPY . /opt/source
RUN python -m venv /opt/lightcf && PIP_NO_CACHE_DIR=1 /opt/lightcf/bin/python /opt/source/scripts/install_small.py

# Only /state and /tmp are written to. /state keeps the posted events, and the kernels of an unusual model.
RUN install -d -o 10001 -g 10001 -m 770 /state
ENV LIGHTCF_EVENTS=/state/events.sqlite XDG_CACHE_HOME=/state/cache
VOLUME /state
USER 10001:10001
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["lightcf", "serve", "--host", "0.0.0.0"]
CMD ["/models/model.safetensors"]
