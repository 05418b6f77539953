"""`hf-spans` for launchers that take a module: `accelerate launch -m hf_spans predict ...`."""

from hf_spans.cli import main

if __name__ == "__main__":
    main()
