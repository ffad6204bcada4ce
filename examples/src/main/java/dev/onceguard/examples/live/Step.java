package dev.onceguard.examples.live;

import java.util.List;

/** One entry of a timeline, which a worker fills in while the page reads it. */
final class Step {

    enum Status {
        RUNNING,
        DONE,
        FAILED,
        /** Not a statement, but what the worker's call gave it. */
        ANSWER
    }

    record View(String worker, String text, List<String> values, Status status, String result, boolean waited) {}

    private final String worker;
    private final String text;
    private final List<String> values;
    private Status status = Status.RUNNING;
    private String result = "";
    private boolean waited;

    Step(String worker, String text, List<String> values) {
        this.worker = worker;
        this.text = text;
        this.values = values;
    }

    synchronized void end(Status status, String result) {
        this.status = status;
        this.result = result;
    }

    synchronized void markWaiting() {
        waited |= status == Status.RUNNING;
    }

    synchronized View view() {
        return new View(worker, text, values, status, result, waited);
    }
}
