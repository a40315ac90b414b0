package belljar;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/**
 * Tells the supervisor which test runs; include/belljar/watch/protocol.hpp describes the calls.
 * The JUnit Platform finds this listener on the class path.
 */
public final class Hooks implements TestExecutionListener {
    private static final String ADDRESS = "/dev/null/belljar";
    private static final String EXTENSIONS = "org.junit.jupiter.api.extension.Extension";
    /** These tell of a test as it starts and ends, on the thread that runs it. Others may not. */
    private static final Pattern TIMELY_ENGINE =
        Pattern.compile("\\[engine:(junit-jupiter|junit-vintage|spock|cucumber)\\]/");
    /** Which run of a repeated or parameterized test it is. */
    private static final Pattern TURN = Pattern.compile("(\\[\\d+\\])+$");
    private static final int LONGEST_NAME = 1000;
    /** A launcher that a test starts is a part of that test. */
    private static final AtomicReference<Hooks> outermost = new AtomicReference<>();

    /** For each thread, what it has said of the classes and tests that it is in. */
    private final ThreadLocal<Deque<String>> said = ThreadLocal.withInitial(ArrayDeque::new);
    private final Map<String, String> files = new ConcurrentHashMap<>();
    private final AtomicBoolean isParallel = new AtomicBoolean();
    private Thread launcher;

    public Hooks() throws IOException {
        // Jupiter would also load every other extension that the project has left switched off.
        ClassLoader loader = Hooks.class.getClassLoader();
        if (Collections.list(loader.getResources("META-INF/services/" + EXTENSIONS)).size() == 1) {
            System.setProperty("junit.jupiter.extensions.autodetection.enabled", "true");
        }
    }

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        launcher = Thread.currentThread();
        outermost.compareAndSet(null, this);
    }

    @Override
    public void testPlanExecutionFinished(TestPlan plan) {
        outermost.compareAndSet(this, null);
    }

    @Override
    public void executionStarted(TestIdentifier node) {
        if (!isFollowed(node)) {
            return;
        }
        if (Thread.currentThread() != launcher && !isParallel.getAndSet(true)) {
            // Nothing tells which test started a thread, so all that name no test get this.
            String module = fromProject(new File(""));
            say("setup/(tests of " + module + " that run at the same time)\u001f" + module
                + "\u001f\u001fgpy");
        }
        String message = describe(node);
        said.get().push(message);
        // Earlier writes are not this test's. belljar reports them when the run ends.
        if (!say(message) && !node.getUniqueId().contains("/[dynamic-")) {
            fetchWrites();
        }
    }

    @Override
    public void executionFinished(TestIdentifier node, TestExecutionResult result) {
        if (isFollowed(node)) {
            String message = said.get().pop();
            if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
                say("skip" + message.substring(message.indexOf('/')));
            }
            say(said.get().isEmpty() ? message("setup", "", "") : said.get().peek());
        }
    }

    private boolean isFollowed(TestIdentifier node) {
        return outermost.get() == this && TIMELY_ENGINE.matcher(node.getUniqueId()).find();
    }

    private String describe(TestIdentifier node) {
        TestSource source = node.getSource().orElse(null);
        // Tests that a factory makes are a part of it.
        if (node.getUniqueId().contains("/[dynamic-") && !said.get().isEmpty()) {
            return said.get().peek();
        }
        if (source instanceof MethodSource) {
            MethodSource method = (MethodSource) source;
            String name = method.getClassName() + "#" + method.getMethodName();
            Matcher found = TURN.matcher(node.getLegacyReportingName());
            String turn = found.find() ? found.group() : "";
            return message("test", name + turn, method.getClassName());
        }
        String type = source instanceof ClassSource ? ((ClassSource) source).getClassName() : "";
        if (node.isTest()) {
            return message("test", node.getUniqueId(), type);
        }
        return message("setup", type.isEmpty() ? "" : "(set-up of " + type + ")", type);
    }

    /** Where tests run one at a time, the thread that runs them speaks for all. */
    private String message(String verb, String name, String type) {
        String flags = Thread.currentThread() == launcher ? "p" : "";
        String file = files.computeIfAbsent(type, Hooks::fileOf);
        String safe = name.substring(0, Math.min(name.length(), LONGEST_NAME))
            .replace('\0', ' ').replace('\u001f', ' ');
        return verb + "/" + String.join("\u001f", safe, file, "", flags);
    }

    /** Maven and Gradle run tests in their module's directory. */
    private static String fileOf(String type) {
        String stem = type.split("\\$")[0].replace('.', '/');
        for (String form : new String[] {"java/%s.java", "kotlin/%s.kt", "groovy/%s.groovy"}) {
            File file = new File("src/test", form.replace("%s", stem));
            if (file.isFile()) {
                return fromProject(file);
            }
        }
        return "";
    }

    private static String fromProject(File file) {
        String project = System.getenv().getOrDefault("BELLJAR_PROJECT", "");
        String path = Paths.get(project).toAbsolutePath()
            .relativize(file.getAbsoluteFile().toPath()).toString();
        return path.isEmpty() ? "." : path;
    }

    /** False if there are writes to fetch. */
    private static boolean say(String message) {
        return new File(ADDRESS + "/" + message).mkdir();
    }

    private static String fetchWrites() {
        Path path = Paths.get(ADDRESS);
        try (FileChannel file =
                 FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            ByteBuffer text = ByteBuffer.allocate((int) file.size());
            file.read(text);
            return new String(text.array(), StandardCharsets.UTF_8).trim();
        } catch (IOException error) {
            return "";
        }
    }

    /** Fails a Jupiter test whose write to a ledger was blocked. */
    public static final class Judge implements AfterEachCallback {
        @Override
        public void afterEach(ExtensionContext context) {
            String writes = say("check") ? "" : fetchWrites();
            if (!writes.isEmpty()) {
                throw new AssertionError("belljar blocked a write to a ledger: " + writes
                                         + "\nPoint the test at java.io.tmpdir.");
            }
        }
    }
}
