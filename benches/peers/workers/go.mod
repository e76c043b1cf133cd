module example.com/workers

go 1.26.0
