from rerx_rules.cli.app import main

main()
