from tilm.cli import main

raise SystemExit(main())
