// Command pause waits to be told to stop. Where no image can be pulled, it
// stands in for a pod's sandbox and for the log shippers.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	<-stop
}
