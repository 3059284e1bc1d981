from ntma.cli import main

raise SystemExit(main())
