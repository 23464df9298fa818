from sokudiss_cli.main import main

main()
