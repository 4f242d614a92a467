//go:build e2e

package e2e

// These steps are for a load of 200 batches, and each leaves enough of them for the next.

// soleWorker waits until one pod other than the given one holds every writer.
func (l *load) soleWorker(other string, reserve int) (pod string) {
	l.flowUntil("one worker holds every writer", reserve, func(s state) bool {
		for pod = range s.owners {
			if pod != other && s.owners[pod] == l.writers {
				return true
			}
		}
		return false
	})
	return pod
}

func (l *load) forceDeleteWorker() {
	pod := l.soleWorker("", 190)
	l.flowUntil("two flushes are committed", 170, func(state) bool { return l.flushes() >= 2 })
	l.leaveUncommitted()
	committed := l.state().committed
	l.kubectl("delete", "pod", pod, "--force", "--grace-period=0")
	if l.t.Logf("deleted %s with %d of %d events committed", pod, committed, len(l.sent)); committed >= len(l.sent) {
		l.t.Fatal("the deletion met no uncommitted events")
	}
	l.soleWorker(pod, 130)
}

// crashWorker goes further than a forced deletion, whose SIGTERM leaves a worker time to commit.
func (l *load) crashWorker() {
	pod := l.soleWorker("", 130)
	l.kubectl("debug", pod, "--image="+agentImage, "--container=agent", "--target=worker", "--profile=restricted")
	l.flowUntil("the agent runs beside the worker", 115, func(state) bool {
		return l.field("pod/"+pod, ".status.ephemeralContainerStatuses[0].state.running") != ""
	})
	l.leaveUncommitted()
	before := l.state()
	// The agent dies with the worker, perhaps before it can report success.
	_, crashErr := l.try("", "kubectl", "exec", pod, "--container=agent", "--", "/agent", "crash")
	after := l.state()
	if l.t.Logf("crashed %s with %d of %d events committed", pod, after.committed, len(l.sent)); after.committed >= len(l.sent) {
		l.t.Fatal("the crash met no uncommitted events")
	}
	l.flowUntil("the next owner aborted what the crashed one held", 60, func(s state) bool { return s.aborted > before.aborted })
	var code string
	l.eventually("the kubelet reports the crash", func() bool {
		code = l.field("pod/"+pod, ".status.containerStatuses[0].lastState.terminated.exitCode")
		return code != ""
	})
	if code != "2" {
		l.t.Fatalf("the worker's last exit status is %q, and the agent said %v", code, crashErr)
	}
}
