#!/bin/sh
# Double-click to open ntma. The first start installs Python and the libraries, without admin rights.
set -eu
cd "$(dirname "$0")"
environment=.venv-launcher
export PYTHONPATH="$PWD" PATH="$PWD/.uv:$PATH"

if ! cmp -s requirements.txt "$environment/installed.txt"; then
  echo "Installing ntma. This takes a few minutes, once."
  if ! command -v uv >/dev/null; then
    curl --fail --silent --show-error --location https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL="$PWD/.uv" sh
  fi
  uv venv --clear --no-project --python 3.11 "$environment"
  uv pip install --python "$environment" --compile-bytecode --requirements requirements.txt
  cp requirements.txt "$environment/installed.txt"
fi
exec "$environment/bin/python" -m ntma "$@"
